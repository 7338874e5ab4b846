package dev.txcache.spring.internal.web;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.ThreadState;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes each read in a request that may write see every commit from before that request. */
final class Requests {
  private static final Set<String> READ_ONLY_METHODS = Set.of("GET", "HEAD", "OPTIONS");

  private Requests() {}

  static <E extends Throwable> @Nullable Object run(@Nullable String method, Body<E> request)
      throws E {
    boolean mayWrite = method == null || !READ_ONLY_METHODS.contains(method);
    return ThreadState.current().inRequest(mayWrite, request);
  }
}
