package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.Connector;
import dev.txcache.internal.postgres.ExtensionPinSource;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The connections of one database, and the engine that caches what they read. Thread-safe.
 *
 * <p>A hit must know its scope without borrowing. A recognised pool hands out its connections in no
 * promised order, so the scope of any that it last handed out is one that this caller could have
 * got. Any other data source may route by the caller, and is asked each time.
 */
public final class Pool {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Duration MIN_FEED_TIMEOUT = Duration.ofSeconds(2);

  private static final ThreadLocal<@Nullable Boolean> BORROWING = new ThreadLocal<>();

  private final Engine engine;
  private final @Nullable DataSource target;
  private final boolean isRecognised;
  private volatile @Nullable ConnectionSettings defaults;

  /** Zero if not known. */
  private volatile long scope;

  /** The target is null where the driver's callers do their own pooling. */
  public Pool(
      @Nullable DataSource target,
      Connector feed,
      long maxBytes,
      Duration maxLag,
      Duration pinRetention) {
    long subscriber = RANDOM.nextLong();
    Duration timeout = maxLag.compareTo(MIN_FEED_TIMEOUT) > 0 ? maxLag : MIN_FEED_TIMEOUT;
    this.target = target;
    this.isRecognised = target == null || KnownPools.ignoresCaller(target);
    this.engine =
        new Engine(
            new ExtensionPinSource(() -> beneath(feed, connection -> {}), subscriber, timeout),
            subscriber,
            this::scope,
            maxBytes,
            maxLag,
            pinRetention);
  }

  public Engine engine() {
    return engine;
  }

  /** Returns a connection that borrows when it first runs SQL. The first one shows the defaults. */
  public Connection open() throws SQLException {
    ConnectionSettings known = defaults;
    if (known == null) {
      try (Connection first = borrow(connection -> {})) {
        known = ConnectionSettings.of(first);
        defaults = known;
      }
    }
    return new LazyConnection(new JdbcSession(this, known));
  }

  /** Borrows at once, since the user is part of the scope. */
  public Connection open(String user, String password) throws SQLException {
    DataSource source = requireNonNull(target);
    return adopt(beneath(() -> source.getConnection(user, password), connection -> {}));
  }

  /** Wraps a connection that is already open. */
  public Connection adopt(Connection physical) throws SQLException {
    try {
      JdbcSession session = new JdbcSession(this, ConnectionSettings.of(physical));
      session.adopt(physical, target == null);
      return new LazyConnection(session);
    } catch (SQLException | RuntimeException e) {
      physical.close();
      throw e;
    }
  }

  /** Prepares a connection before anything makes a lazy data source choose its real one. */
  interface SetUp {
    void apply(Connection connection) throws SQLException;
  }

  Connection borrow(SetUp setUp) throws SQLException {
    return beneath(requireNonNull(target)::getConnection, setUp);
  }

  /**
   * Returns whether this thread is borrowing for a TxCache data source. Another one beneath it (the
   * target of a router, say) must then stand aside, or the SQL would be tracked twice.
   */
  public static boolean isBorrowing() {
    return BORROWING.get() != null;
  }

  private static Connection beneath(Connector connector, SetUp setUp) throws SQLException {
    Connection borrowed = null;
    BORROWING.set(true);
    try {
      borrowed = connector.connect();
      setUp.apply(borrowed);
      if (borrowed.isWrapperFor(LazyConnection.class)) {
        throw new SQLException(
            "This data source is wrapped by TxCache twice."
                + " Give the pool a plain jdbc:postgresql: URL, and wrap it once.",
            "08001");
      }
      return borrowed;
    } catch (SQLException | RuntimeException e) {
      if (borrowed != null) {
        borrowed.close();
      }
      throw e;
    } finally {
      BORROWING.set(null);
    }
  }

  /** Notes the scope of a connection as a borrower gets it. Zero says that it may have changed. */
  void sawScope(long seen) {
    if (isRecognised && scope != seen) {
      scope = seen;
    }
  }

  /** Returns zero if a connection must be borrowed to tell. */
  long knownScope() {
    return scope;
  }

  private long scope() throws SQLException {
    long known = scope;
    if (known != 0 || target == null) {
      return known;
    }
    try (Connection borrowed = borrow(connection -> {})) {
      Backend backend = Backend.of(borrowed);
      known = backend == null ? 0 : backend.askScope();
      sawScope(known);
      return known;
    }
  }
}
