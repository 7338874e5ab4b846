package dev.txcache.testing;

import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.Freshness;
import dev.txcache.SqlSupplier;
import dev.txcache.TxCache;
import dev.txcache.TxCacheDataSource;
import dev.txcache.TxCacheOptions;
import dev.txcache.internal.call.Engine;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.function.Consumer;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** An application with a cache over its own database. A test's field, for JUnit to close. */
public final class App implements AfterEachCallback, AutoCloseable {
  public static final Freshness NOW = Freshness.staleness(Duration.ZERO);

  public final Database database;
  public final HikariDataSource pool;
  public final TxCacheDataSource source;
  public final TxCache cache;

  /** Starts on a new database of the shared cluster, which is dropped after the test. */
  public static App with(String... schema) {
    Database database = Cluster.shared().newDatabase();
    database.execute(schema);
    return new App(database);
  }

  public App(Database database) {
    this(database, pool -> {}, TxCacheOptions.defaults());
  }

  public App(Database database, Consumer<HikariDataSource> setUp, TxCacheOptions options) {
    this.database = database;
    pool = database.pool(6);
    setUp.accept(pool);
    source = new TxCacheDataSource(pool, options);
    cache = source.cache();
  }

  /** Returns a cacheable call of one query. */
  public Probe probe(String sql, Object... parameters) {
    return probe(() -> Sql.query(source, sql, parameters));
  }

  public Probe probe(SqlSupplier<String> body) {
    return new Probe(cache, body);
  }

  public Connection readOnly() throws SQLException {
    return readOnly(Connection.TRANSACTION_READ_COMMITTED);
  }

  public Connection readOnly(int isolation) throws SQLException {
    Connection connection = source.getConnection();
    connection.setReadOnly(true);
    connection.setTransactionIsolation(isolation);
    connection.setAutoCommit(false);
    return connection;
  }

  /** Commits from outside, and waits for this application's feed to have heard of it. */
  public void outside(String... statements) throws SQLException {
    database.execute(statements);
    Engine engine = source.unwrap(Engine.class);
    long now = engine.feed().now();
    await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5))
        .until(() -> engine.feed().awaitEra().head().askedAtNanos() > now);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    close();
    database.close();
  }

  @Override
  public void close() {
    source.close();
    pool.close();
  }
}
