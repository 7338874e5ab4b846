package dev.txcache.failover.internal.protocol;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** How a database keeps a request's instances apart. */
public enum Strategy {
  /** With the patches: instances run and prepare side by side. */
  SIBLINGS("siblings", "mip", "Run in its database, as a superuser: ALTER EXTENSION mip UPDATE"),
  /** Without: one instance at a time, which a retry must first get out of the way. */
  STOCK(
      "stock",
      "once",
      "Run in its database, as the schema's owner, the SQL that './txcache failover upgrade' prints.");

  private final String word;
  private final String upgradeStep;
  final String prefix;

  Strategy(String word, String prefix, String upgradeStep) {
    this.word = word;
    this.prefix = prefix;
    this.upgradeStep = upgradeStep;
  }

  /** Takes what {@code mip.strategy()} has returned. Version 1 lacks only the takeovers. */
  public static @Nullable Strategy ofVersion(String version) {
    return Arrays.stream(values())
        .filter(each -> each.isLatest(version) || version.equals(each.word + " 1"))
        .findAny()
        .orElse(null);
  }

  public boolean isLatest(String version) {
    return version.equals(word + " 2");
  }

  public String upgradeStep() {
    return upgradeStep;
  }
}
