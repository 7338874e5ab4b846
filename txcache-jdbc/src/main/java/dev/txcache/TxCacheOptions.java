package dev.txcache;

import dev.txcache.internal.call.Durations;
import dev.txcache.internal.jdbc.Pool;
import dev.txcache.internal.postgres.Connector;
import java.time.Duration;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** The settings of one cache. Immutable. */
public final class TxCacheOptions {
  private static final long MIN_BYTES = 64 * 1024;
  private static final Duration MIN_LAG = Duration.ofMillis(50);

  private final long maxBytes;
  private final Duration maxLag;
  private final Duration pinRetention;
  private final @Nullable DataSource feedDataSource;

  private TxCacheOptions(
      long maxBytes, Duration maxLag, Duration pinRetention, @Nullable DataSource feedDataSource) {
    if (maxBytes < MIN_BYTES) {
      throw new IllegalArgumentException(
          "txcache.max-size must be at least %d bytes, not %d".formatted(MIN_BYTES, maxBytes));
    }
    this.maxBytes = maxBytes;
    this.maxLag = Durations.within("txcache.max-lag", maxLag, MIN_LAG);
    this.pinRetention = Durations.within("txcache.pin-retention", pinRetention, Duration.ZERO);
    this.feedDataSource = feedDataSource;
  }

  public static TxCacheOptions defaults() {
    return new TxCacheOptions(
        Math.min(Runtime.getRuntime().maxMemory() / 8, 1L << 30),
        Duration.ofSeconds(1),
        Duration.ZERO,
        null);
  }

  /** Returns the bound on entries' heap. By default it is an eighth of the heap, up to 1 GiB. */
  public long maxBytes() {
    return maxBytes;
  }

  public TxCacheOptions withMaxBytes(long value) {
    return new TxCacheOptions(value, maxLag, pinRetention, feedDataSource);
  }

  /** Returns how late the feed may be before calls stop hitting. By default it is one second. */
  public Duration maxLag() {
    return maxLag;
  }

  public TxCacheOptions withMaxLag(Duration value) {
    return new TxCacheOptions(maxBytes, value, pinRetention, feedDataSource);
  }

  /**
   * Returns how long past pins stay enterable, so that transactions of several calls can take stale
   * hits. It slows writers to hot rows, and by default it is zero.
   */
  public Duration pinRetention() {
    return pinRetention;
  }

  public TxCacheOptions withPinRetention(Duration value) {
    return new TxCacheOptions(maxBytes, maxLag, value, feedDataSource);
  }

  /**
   * Returns where the feed connects, if not as the wrapped data source does. Over a pool other than
   * HikariCP, the feed otherwise borrows from that pool for each poll.
   */
  public @Nullable DataSource feedDataSource() {
    return feedDataSource;
  }

  public TxCacheOptions withFeedDataSource(DataSource value) {
    return new TxCacheOptions(maxBytes, maxLag, pinRetention, value);
  }

  Pool newPool(@Nullable DataSource target, Connector usualFeed) {
    Connector feed = feedDataSource == null ? usualFeed : feedDataSource::getConnection;
    return new Pool(target, feed, maxBytes, maxLag, pinRetention);
  }
}
