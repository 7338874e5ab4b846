package dev.txcache.harness.contenders;

import java.util.List;

/** A way to cache. Each is set up by properties alone, as its users would. */
public enum Contender {
  NO_CACHE("No cache", "txcache.enabled=false"),
  CAFFEINE("Caffeine", "txcache.enabled=false", "spring.cache.type=caffeine"),
  REDIS(
      "Redis",
      "txcache.enabled=false",
      "spring.cache.type=redis",
      "spring.cache.redis.enable-statistics=true",
      "spring.data.redis.host=127.0.0.1",
      "spring.autoconfigure.exclude="),
  TXCACHE("TxCache");

  private final String label;

  @SuppressWarnings("ImmutableEnumChecker") // from List.of
  final List<String> properties;

  Contender(String label, String... properties) {
    this.label = label;
    this.properties = List.of(properties);
  }

  /** Returns whether the application has to evict for it. */
  public boolean needsEvictions() {
    return this == CAFFEINE || this == REDIS;
  }

  /** Returns all that this machine can run. */
  public static List<Contender> available() {
    if (RedisServer.isInstalled()) {
      return List.of(values());
    }
    System.err.println("Redis is left out, because redis-server is not on the PATH.");
    return List.of(NO_CACHE, CAFFEINE, TXCACHE);
  }

  public String label() {
    return label;
  }
}
