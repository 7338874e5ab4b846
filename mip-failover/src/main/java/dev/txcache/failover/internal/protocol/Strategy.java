package dev.txcache.failover.internal.protocol;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** How a database keeps a request's instances apart. */
public enum Strategy {
  /** On a patched server, instances run and prepare side by side. */
  SIBLINGS("siblings", 2, "mip", "Run in its database, as a superuser: ALTER EXTENSION mip UPDATE"),
  /** An unpatched server admits one instance at a time, so a retry must wait for it or stop it. */
  STOCK(
      "stock",
      3,
      "once",
      "Run in its database, as the schema's owner, the SQL that './txcache failover upgrade' prints.");

  private final String sqlName;
  private final int latest;
  private final String upgradeStep;
  final String gidPrefix;

  Strategy(String sqlName, int latest, String gidPrefix, String upgradeStep) {
    this.sqlName = sqlName;
    this.latest = latest;
    this.gidPrefix = gidPrefix;
    this.upgradeStep = upgradeStep;
  }

  /** Parses a result of {@code mip.strategy()}, or returns null if that is of a later release. */
  public static @Nullable Strategy ofVersion(String version) {
    return Arrays.stream(values())
        .filter(each -> version.matches(each.sqlName + " [1-" + each.latest + "]"))
        .findAny()
        .orElse(null);
  }

  public static boolean hasTakeovers(String version) {
    return !version.endsWith(" 1");
  }

  /** Returns whether a takeover may cancel a statement, rather than end its session. */
  public static boolean cancels(String version) {
    return ofVersion(version) == STOCK && !version.matches(".* [12]");
  }

  public String upgradeStep() {
    return upgradeStep;
  }
}
