package dev.txcache.internal.tier;

import dev.txcache.internal.share.Tier;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The settings under {@code txcache.shared}.
 *
 * @param url null if there is no shared tier
 * @param secret empty if there is none
 * @param trust a PEM file of certificates to trust in place of the JVM's
 * @param build null to take it from the class path
 */
public record TierSettings(
    @Nullable TierUrl url,
    String secret,
    Duration timeout,
    @Nullable Path trust,
    @Nullable String build) {

  /** The time-out for connecting, and for other I/O that no caller waits for. */
  static final Duration IO_TIMEOUT = Duration.ofSeconds(3);

  /** The limit on the writes queued for one server or for Redis. The heap budget applies too. */
  static final int MAX_BACKLOG_BYTES = 8 << 20;

  public TierSettings {
    if (trust != null && url != null && !url.usesTls()) {
      throw new IllegalArgumentException(
          "txcache.shared.trust is set, but txcache.shared.url asks for no TLS; begin it with txcaches:// or rediss://");
    }
    if (url != null) {
      secret =
          url.isRedis()
              ? TypedText.password("txcache.shared.secret", secret)
              : TypedText.secret("txcache.shared.secret", secret);
    }
  }

  /** Makes a client that connects once it is started. Returns null if there is no shared tier. */
  public @Nullable Tier newTier() {
    if (url == null) {
      return null;
    } else if (!url.isRedis()) {
      return new ServerTier(url, this);
    }
    try {
      Class.forName("io.lettuce.core.RedisClient", false, TierSettings.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new IllegalArgumentException(
          "txcache.shared.url names Valkey or Redis; add the dependency io.lettuce:lettuce-core",
          e);
    }
    return new RedisTier(url, this);
  }

  @Override
  public String toString() {
    return String.valueOf(url);
  }
}
