package dev.txcache.failover;

/** The one logger, which has the same name as the cache's. */
final class Log {
  static final System.Logger LOGGER = System.getLogger("dev.txcache");

  private Log() {}
}
