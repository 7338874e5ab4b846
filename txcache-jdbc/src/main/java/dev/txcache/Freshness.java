package dev.txcache;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.settings.Durations;
import dev.txcache.internal.source.Token;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How new the snapshots of some transactions must be. Immutable.
 *
 * <p>Where none is stated, a snapshot is the newest that this process knows. It holds every commit
 * made through this process, and is never older than the {@linkplain TxCacheOptions#withMaxLag
 * maximum lag}.
 */
public final class Freshness {
  private final long stalenessNanos;
  private final @Nullable Token token;

  private Freshness(long stalenessNanos, @Nullable Token token) {
    this.stalenessNanos = stalenessNanos;
    this.token = token;
  }

  /**
   * Allows a snapshot up to this old, which buys hits. Zero asks for every commit that has ended,
   * and costs a round trip.
   */
  public static Freshness staleness(Duration limit) {
    return new Freshness(Durations.checkRange("staleness", limit, Duration.ZERO).toNanos(), null);
  }

  /**
   * Asks for the commits that a {@link TxCache#token} stands for, whatever staleness is allowed.
   * Text that is no token, or is of another database, costs one round trip.
   */
  public static Freshness atLeast(String token) {
    return new Freshness(ThreadState.UNSTATED, Token.parse(token));
  }

  /** Runs code on this thread. Transactions that begin inside it have this freshness. */
  @SuppressWarnings({"unchecked", "NullAway"}) // the result is the code's own
  public <R extends @Nullable Object> R get(SqlSupplier<R> code) throws SQLException {
    return (R) run(code::get);
  }

  <E extends Throwable> @Nullable Object run(Body<E> code) throws E {
    return ThreadState.current().withFreshness(stalenessNanos, token, code);
  }
}
