package dev.txcache.harness.engine;

import java.time.Duration;

/** One user. Its state lasts from round to round, and one thread at a time drives it. */
@FunctionalInterface
public interface Client {
  /** Makes a request, and returns whether the answer was right. */
  boolean request() throws Exception;

  /** Names the kind of its last request. */
  default String lastKind() {
    return "";
  }

  default Duration thinkTime() {
    return Duration.ZERO;
  }

  /** Does what must follow a request and is no part of its response time. */
  default void tidyUp() throws Exception {}
}
