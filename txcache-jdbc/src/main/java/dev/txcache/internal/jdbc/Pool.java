package dev.txcache.internal.jdbc;

import static dev.txcache.internal.jdbc.ConnectionSettings.UNKNOWN_ISOLATION;
import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Connections;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Session;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.Connector;
import dev.txcache.internal.postgres.EvictCall;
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
  private final Logins logins;
  private volatile @Nullable ConnectionSettings defaults;

  /** Zero if not known. */
  private volatile long scope;

  private volatile boolean borrowersChangeScope;

  /** Connections come back with an open transaction, which the next borrower finds. */
  private volatile boolean keepsLeftovers;

  /** Connections differ in their isolation level. */
  private volatile boolean isolationVaries;

  /** A pool around the driver begins transactions without saying so. */
  private volatile boolean lendsTransactionsUnseen;

  private volatile boolean isCacheInUse;

  /** The target is null where the driver's callers do their own pooling. */
  public Pool(@Nullable DataSource target, Connector feed, Settings settings) {
    long subscriber = RANDOM.nextLong();
    Duration timeout = Collections.max(List.of(settings.maxLag, MIN_FEED_TIMEOUT));
    this.target = target;
    this.isCacheInUse = target != null;
    this.isRecognised = target == null || KnownPools.ignoresCaller(target);
    this.logins = new Logins(this, isRecognised);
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

  /** Returns false while the driver only passes through, since nobody has asked for its cache. */
  boolean isCacheInUse() {
    return isCacheInUse;
  }

  void onCacheInUse() {
    isCacheInUse = true;
  }

  public Engine engine() {
    return engine;
  }

  /** Returns a connection that, over a recognised pool, borrows when it first runs SQL. */
  public Connection open() throws SQLException {
    return new LazyConnection(newSession()).outermost();
  }

  private JdbcSession newSession() throws SQLException {
    ConnectionSettings known = defaults;
    if (known == null) {
      try (Connection first = borrow(null, SetUp.NONE)) {
        known = ConnectionSettings.of(first, first.getTransactionIsolation());
        logins.onFirstLoan(first);
        if (KnownPools.mixesIsolation(requireNonNull(target))) {
          isolationVaries = true;
        }
        defaults = known;
      }
    }
    if (isolationVaries || keepsLeftovers) {
      known = known.withUnknownIsolation();
    }
    if (isRecognised && !keepsLeftovers) {
      return new JdbcSession(this, known, new Loan(this, null), false, () -> {});
    }
    // A router must choose now, as it would without us: its key may be gone by the first SQL. And
    // what a connection with leftovers allows, only that connection can say.
    Connection reserved = standingAside(requireNonNull(target)::getConnection);
    try {
      ConnectionSettings settings = ConnectionSettings.of(reserved, known.isolation());
      return new JdbcSession(this, settings, new Loan(this, reserved), false, () -> {});
    } catch (SQLException e) {
      reserved.close();
      throw e;
    }
  }

  /** Borrows at once, since the user is part of the scope. */
  public Connection open(String user, String password) throws SQLException {
    DataSource source = requireNonNull(target);
    return adopt(beneath(() -> source.getConnection(user, password), SetUp.NONE), () -> {});
  }

  /** Wraps a connection that is already open. The action runs when it is closed or aborted. */
  public Connection adopt(Connection physical, Runnable onClose) throws SQLException {
    try {
      // A pool has yet to set the connection up, which may change its scope.
      boolean isInPool = isDriversOwn() && OuterPool.caller() == OuterPool.Caller.POOL;
      Loan loan = new Loan(this, null);
      loan.attach(physical, false, isDriversOwn() && !isInPool);
      ConnectionSettings settings = ConnectionSettings.of(physical, UNKNOWN_ISOLATION);
      return new LazyConnection(new JdbcSession(this, settings, loan, isInPool, onClose))
          .outermost();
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
    if (reserved != null) {
      return beneath(() -> reserved, setUp);
    }
    return beneath(
        requireNonNull(target)::getConnection,
        borrowed -> {
          finishPoolsSetUp(borrowed);
          setUp.apply(borrowed);
        });
  }

  /**
   * With autocommit off, a pool that sets a schema or runs SQL of its own leaves a transaction
   * open. That would hide the scope, and refuse the settings that the borrower has been granted.
   * Any other data source may have opened it on purpose, as for SET LOCAL.
   */
  private void finishPoolsSetUp(Connection borrowed) throws SQLException {
    if (isRecognised && !keepsLeftovers && !borrowed.getAutoCommit()) {
      refuseIfWrapped(borrowed);
      Backend backend = Backend.of(borrowed);
      if (backend != null && !backend.commitUnlessWritten()) {
        sawLeftovers();
      }
    }
  }

  /** Notes that SQL has changed the level of a connection, which no pool resets. */
  void sawIsolationSetBySql() {
    isolationVaries = true;
  }

  /** Notes that a connection has come back with another level than it was lent with. */
  void sawIsolationLeft() {
    if (target != null && !isolationVaries && !KnownPools.resetsIsolation(target)) {
      isolationVaries = true;
    }
  }

  void sawLeftovers() {
    keepsLeftovers = true;
  }

  /**
   * From now on, a call on a thread that is not known to hold a connection may be in its
   * transaction.
   */
  void sawUnannouncedTransaction() {
    lendsTransactionsUnseen = true;
    scope = 0;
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
      ThreadState.current().markUncacheable("could not borrow a connection");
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
      refuseIfWrapped(borrowed);
      return borrowed;
    } catch (SQLException | RuntimeException e) {
      borrowed.close();
      throw e;
    }
  }

  private static void refuseIfWrapped(Connection borrowed) throws SQLException {
    if (borrowed.isWrapperFor(LazyConnection.class)) {
      throw new SQLException(
          "This data source is wrapped by TxCache twice."
              + " Give the pool a plain jdbc:postgresql: URL, and wrap it once.",
          "08001");
    }
  }

  /** Notes the scope of a connection as a borrower gets it. Zero says that it may have changed. */
  void sawScope(long seen) {
    if (isRecognised && !lendsTransactionsUnseen && scope != seen) {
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
  public @Nullable String whyNoScope() {
    return lendsTransactionsUnseen
        ? "may be in a transaction that its pool has lent without calling beginRequest."
            + " Turn the pool's autocommit on, or wrap the pool in a TxCacheDataSource"
        : null;
  }

  @Override
  public long knownScope() {
    return scope;
  }

  @Override
  public @Nullable String login(@Nullable Session session, @Nullable String route)
      throws SQLException {
    return logins.of((JdbcSession) session, route);
  }

  @Override
  public boolean publish(long[] changes) throws SQLException {
    if (target == null) {
      return false;
    }
    try (Connection borrowed = borrow(null, SetUp.NONE)) {
      return EvictCall.commit(borrowed, changes);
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
      known = backend == null ? 0 : backend.askScopeIfIdle();
      sawScope(known);
      return known;
    }
  }
}
