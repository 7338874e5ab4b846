package dev.txcache.failover.internal.protocol;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** How a database keeps a request's instances apart. */
public enum Strategy {
  /** With the patches: instances run and prepare side by side. */
  SIBLINGS("siblings 1", "mip"),
  /** Without: one instance at a time, which a retry must first get out of the way. */
  STOCK("stock 1", "once");

  private final String version;
  final String prefix;

  Strategy(String version, String prefix) {
    this.version = version;
    this.prefix = prefix;
  }

  /** Takes what {@code mip.strategy()} has returned. */
  public static @Nullable Strategy ofVersion(String version) {
    return Arrays.stream(values())
        .filter(each -> each.version.equals(version))
        .findAny()
        .orElse(null);
  }
}
