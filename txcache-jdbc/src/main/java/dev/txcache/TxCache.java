package dev.txcache;

import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Origin;
import dev.txcache.internal.session.JdbcSession;
import dev.txcache.internal.settings.Durations;
import dev.txcache.internal.value.Value;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The cache of one database. Thread-safe.
 *
 * <p>A cacheable function's result must depend only on its arguments and on the SQL that it runs,
 * on the calling thread, through TxCache's data source or driver. PostgreSQL then invalidates it.
 * All the calls and SQL of a read-only transaction see one snapshot, and a call outside a
 * transaction is a transaction of its own.
 */
public final class TxCache {
  private final Engine engine;

  TxCache(Engine engine) {
    this.engine = engine;
  }

  /** Returns the cache behind a connection, which may be a pool's wrapper of TxCache's. */
  public static TxCache of(Connection connection) throws SQLException {
    if (!connection.isWrapperFor(JdbcSession.class)) {
      throw new SQLException(
          "This connection is not TxCache's. Use a jdbc:txcache:postgresql: URL,"
              + " or wrap the data source in a TxCacheDataSource.",
          "08003");
    }
    return new TxCache(connection.unwrap(JdbcSession.class).useCache());
  }

  /**
   * Makes a function cacheable. Keep the result: each one has entries of its own.
   *
   * @param name for logs and statistics. With a shared tier, it and the class that defines the
   *     function tell it from every other, in every process
   */
  public <A extends @Nullable Object, R extends @Nullable Object> SqlFunction<A, R> function(
      String name, SqlFunction<A, R> function) {
    return wrap(
        engine.newFunction(name, name, Duration.ZERO, Origin.of(function.getClass(), name)),
        function);
  }

  /**
   * Makes a function cacheable that also reads the clock, random numbers or another service. Its
   * results end when their tables change, or at the maximum age if that comes first.
   */
  public <A extends @Nullable Object, R extends @Nullable Object> SqlFunction<A, R> function(
      String name, Duration maxAge, SqlFunction<A, R> function) {
    return wrap(
        engine.newFunction(
            name,
            name,
            Durations.maxAge("the maximum age of " + name, maxAge),
            Origin.of(function.getClass(), name)),
        function);
  }

  @SuppressWarnings({"unchecked", "NullAway"}) // the key names the function that made the value
  private <A extends @Nullable Object, R extends @Nullable Object> SqlFunction<A, R> wrap(
      CachedFunction cached, SqlFunction<A, R> function) {
    return argument -> {
      @Nullable Object[] arguments = {argument};
      // Apart, so that a hit does not pay for making the body.
      Value hit = engine.quickHit(cached, arguments);
      return (R)
          (hit == null
              ? engine.callInFull(cached, arguments, () -> function.apply(argument))
              : hit.get());
    };
  }

  /**
   * Returns the target with its {@link CacheableFunction} and {@link Staleness} annotations in
   * force, whether they are on the interface or on the target's class. Calls that the target makes
   * on itself do not pass through the proxy.
   */
  public <T> T proxy(Class<T> type, T target) {
    return AnnotatedProxy.of(engine, type, target);
  }

  /**
   * Returns a freshness token for all that this process has committed, which any process can pass
   * to {@link Freshness#atLeast}. It is short, and safe in a URL or a header.
   */
  public String token() {
    return engine.feed().token().toString();
  }

  public Statistics statistics() {
    return new Statistics(engine);
  }

  /**
   * Returns why nothing can be cached at present, with the fix if there is one. This starts the
   * feed, and waits up to 5 s for its first connection.
   */
  public Optional<String> problem() {
    engine.feed().awaitEra();
    return Optional.ofNullable(engine.feed().problem());
  }

  /** Returns what is wrong with each node of the shared tier that is not serving. */
  public List<String> sharedTierProblems() {
    return engine.sharedProblems();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof TxCache that && engine.equals(that.engine);
  }

  @Override
  public int hashCode() {
    return engine.hashCode();
  }
}
