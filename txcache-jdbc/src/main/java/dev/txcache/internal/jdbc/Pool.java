package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Connections;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.Connector;
import dev.txcache.internal.postgres.ExtensionPinSource;
import dev.txcache.internal.settings.Settings;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The connections of one database, and the engine that caches what they read. Thread-safe.
 *
 * <p>A hit must know its scope without borrowing. A recognised pool hands out its connections in no
 * promised order, so the scope of any that it last handed out is one that this caller could have
 * got. Any other data source may route by the caller, and is asked each time.
 */
public final class Pool implements Connections {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Duration MIN_FEED_TIMEOUT = Duration.ofSeconds(2);

  private static final ThreadLocal<@Nullable Boolean> BORROWING = new ThreadLocal<>();

  private final Engine engine;
  private final @Nullable DataSource target;
  private final boolean isRecognised;
  private volatile @Nullable ConnectionSettings defaults;

  /** Zero if not known. */
  private volatile long scope;

  private volatile boolean borrowersChangeScope;

  /** The target is null where the driver's callers do their own pooling. */
  public Pool(@Nullable DataSource target, Connector feed, Settings settings) {
    long subscriber = RANDOM.nextLong();
    Duration timeout = Collections.max(List.of(settings.maxLag, MIN_FEED_TIMEOUT));
    this.target = target;
    this.isRecognised = target == null || KnownPools.ignoresCaller(target);
    this.engine =
        new Engine(
            new ExtensionPinSource(() -> beneath(feed, SetUp.NONE), subscriber, timeout),
            subscriber,
            this,
            settings);
  }

  boolean isDriversOwn() {
    return target == null;
  }

  public Engine engine() {
    return engine;
  }

  /** Returns a connection that, over a recognised pool, borrows when it first runs SQL. */
  public Connection open() throws SQLException {
    return new LazyConnection(newSession());
  }

  private JdbcSession newSession() throws SQLException {
    ConnectionSettings known = defaults;
    if (known == null) {
      try (Connection first = borrow(null, SetUp.NONE)) {
        known = ConnectionSettings.of(first);
        defaults = known;
      }
    }
    // A router must choose now, as it would without us: its key may be gone by the first SQL.
    Connection reserved =
        isRecognised ? null : standingAside(requireNonNull(target)::getConnection);
    Loan loan = new Loan(this, reserved);
    if (reserved == null) {
      return new JdbcSession(this, known, loan);
    }
    try {
      return new JdbcSession(
          this,
          new ConnectionSettings(
              reserved.getAutoCommit(), reserved.isReadOnly(), known.isolation()),
          loan);
    } catch (SQLException e) {
      reserved.close();
      throw e;
    }
  }

  /** Borrows at once, since the user is part of the scope. */
  public Connection open(String user, String password) throws SQLException {
    DataSource source = requireNonNull(target);
    return adopt(beneath(() -> source.getConnection(user, password), SetUp.NONE));
  }

  /** Wraps a connection that is already open. */
  public Connection adopt(Connection physical) throws SQLException {
    try {
      Loan loan = new Loan(this, null);
      // The driver can borrow nothing later to learn the scope.
      loan.attach(physical, isDriversOwn(), isDriversOwn());
      return new LazyConnection(new JdbcSession(this, ConnectionSettings.of(physical), loan));
    } catch (SQLException | RuntimeException e) {
      physical.close();
      throw e;
    }
  }

  /** Prepares a connection before anything makes a lazy data source choose its real one. */
  interface SetUp {
    SetUp NONE = connection -> {};

    void apply(Connection connection) throws SQLException;
  }

  Connection borrow(@Nullable Connection reserved, SetUp setUp) throws SQLException {
    return beneath(
        reserved == null ? requireNonNull(target)::getConnection : () -> reserved, setUp);
  }

  /**
   * Returns whether this thread is borrowing for a TxCache data source. Another one beneath it (the
   * target of a router, say) must then stand aside, or the SQL would be tracked twice.
   */
  public static boolean isBorrowing() {
    return BORROWING.get() != null;
  }

  private static Connection standingAside(Connector connector) throws SQLException {
    Boolean outer = BORROWING.get();
    BORROWING.set(true);
    try {
      return connector.connect();
    } catch (SQLException | RuntimeException e) {
      ThreadState.current().spoil("could not borrow a connection");
      throw e;
    } finally {
      BORROWING.set(outer);
    }
  }

  private static Connection beneath(Connector connector, SetUp setUp) throws SQLException {
    return standingAside(() -> prepare(connector.connect(), setUp));
  }

  private static Connection prepare(Connection borrowed, SetUp setUp) throws SQLException {
    try {
      setUp.apply(borrowed);
      if (borrowed.isWrapperFor(LazyConnection.class)) {
        throw new SQLException(
            "This data source is wrapped by TxCache twice."
                + " Give the pool a plain jdbc:postgresql: URL, and wrap it once.",
            "08001");
      }
      return borrowed;
    } catch (SQLException | RuntimeException e) {
      borrowed.close();
      throw e;
    }
  }

  /** Notes the scope of a connection as a borrower gets it. Zero says that it may have changed. */
  void sawScope(long seen) {
    if (isRecognised && scope != seen) {
      scope = seen;
    }
  }

  /** Notes that a borrower has given a connection back with another scope than it came with. */
  void sawScopeChange() {
    borrowersChangeScope = true;
  }

  @Override
  public boolean scopeMayChange() {
    return borrowersChangeScope;
  }

  @Override
  public long knownScope() {
    return scope;
  }

  @Override
  public void evict(long[] changes) throws SQLException {
    if (target != null) {
      JdbcSession session = newSession();
      session.evict(changes);
      session.close();
    }
  }

  @Override
  public long scope() throws SQLException {
    long known = scope;
    if (known != 0 || target == null) {
      return known;
    }
    try (Connection borrowed = borrow(null, SetUp.NONE)) {
      Backend backend = Backend.of(borrowed);
      known = backend == null ? 0 : backend.askScope();
      sawScope(known);
      return known;
    }
  }
}
