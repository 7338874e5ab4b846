package dev.txcache.failover.internal.protocol;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** How a database keeps a request's instances apart. */
public enum Strategy {
  /** On a patched server, instances run and prepare side by side. */
  SIBLINGS("siblings", "mip", "Run in its database, as a superuser: ALTER EXTENSION mip UPDATE"),
  /** An unpatched server admits one instance at a time, so a retry must wait for it or stop it. */
  STOCK(
      "stock",
      "once",
      "Run in its database, as the schema's owner, the SQL that './txcache failover upgrade' prints.");

  private final String sqlName;
  private final String upgradeStep;
  final String gidPrefix;

  Strategy(String sqlName, String gidPrefix, String upgradeStep) {
    this.sqlName = sqlName;
    this.gidPrefix = gidPrefix;
    this.upgradeStep = upgradeStep;
  }

  /** Parses a result of {@code mip.strategy()}, or returns null. Version 1 lacks only takeovers. */
  public static @Nullable Strategy ofVersion(String version) {
    return Arrays.stream(values())
        .filter(each -> each.isLatest(version) || version.equals(each.sqlName + " 1"))
        .findAny()
        .orElse(null);
  }

  public boolean isLatest(String version) {
    return version.equals(sqlName + " 2");
  }

  public String upgradeStep() {
    return upgradeStep;
  }
}
