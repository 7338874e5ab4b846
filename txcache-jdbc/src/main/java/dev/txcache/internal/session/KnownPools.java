package dev.txcache.internal.session;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.internal.pgjdbc.Connector;
import dev.txcache.internal.pgjdbc.Proxies;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import java.util.Set;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.jdbc.PgConnection;

/** What is known of particular data sources. None of their libraries need be present. */
public final class KnownPools {
  public static final String FEED_APPLICATION_NAME = "txcache-feed";

  private static final String HIKARI = "com.zaxxer.hikari.HikariDataSource";

  private static final Set<String> POOLS =
      Set.of(
          HIKARI,
          "com.mchange.v2.c3p0.impl.AbstractPoolBackedDataSource",
          "io.agroal.pool.DataSource",
          "org.apache.commons.dbcp2.BasicDataSource",
          "org.apache.tomcat.jdbc.pool.DataSourceProxy");

  /** These connect anew each time, so a subclass could choose where by the caller. */
  private static final Set<String> UNPOOLED =
      Set.of(
          "org.postgresql.ds.PGSimpleDataSource",
          "org.springframework.jdbc.datasource.DriverManagerDataSource",
          "org.springframework.jdbc.datasource.SimpleDriverDataSource");

  private KnownPools() {}

  /** Returns whether it is known to give the same kind of connection to whoever asks. */
  public static boolean ignoresCaller(DataSource source) {
    return POOLS.contains(lender(source)) || UNPOOLED.contains(source.getClass().getName());
  }

  /** Returns whether the level that a borrower sets is sure not to reach the next. */
  static boolean resetsIsolation(DataSource source) {
    return lender(source).equals(HIKARI) || UNPOOLED.contains(source.getClass().getName());
  }

  /** Returns whether it may reset a connection to another level than a new one has. */
  static boolean mixesIsolation(DataSource source) {
    return lender(source).equals(HIKARI) && Hikari.setsIsolationBySql(source);
  }

  /** Returns a way to connect as the pool does but outside it, or failing that, to borrow. */
  public static Connector feedConnector(DataSource source) {
    return lender(source).equals(HIKARI) ? () -> Hikari.connect(source) : source::getConnection;
  }

  /**
   * Returns the connection inside HikariCP's, or any other as it is. HikariCP closes a connection
   * on the error of a stale prepared statement, which leaves no chance to try again.
   */
  static Connection forRetries(Connection pooled) throws SQLException {
    return isHikaris(pooled) ? pooled.unwrap(Connection.class) : pooled;
  }

  /** Has the pool roll back on close, as it would had it seen SQL on {@link #forRetries}. */
  static void markDirty(Connection pooled) throws SQLException {
    if (isHikaris(pooled)) {
      // HikariCP counts this as SQL, and it costs no round trip.
      pooled.getMetaData();
    }
  }

  /** Returns whether closing is sure not to commit a transaction that its own statements began. */
  static boolean rollsBackOnClose(Connection connection) {
    return connection instanceof PgConnection || isHikaris(connection);
  }

  private static boolean isHikaris(Connection pooled) {
    return pooled.getClass().getName().equals("com.zaxxer.hikari.pool.HikariProxyConnection");
  }

  /** A subclass that lends connections in its own way is not the pool that we know. */
  private static String lender(DataSource source) {
    try {
      return source.getClass().getMethod("getConnection").getDeclaringClass().getName();
    } catch (NoSuchMethodException e) {
      throw new LinkageError("a data source without getConnection", e);
    }
  }

  /** Apart, so that HikariCP is loaded only if it is in use. */
  private static final class Hikari {
    /** The level that the pool resets to is the one from before this SQL. */
    static boolean setsIsolationBySql(DataSource source) {
      String sql = ((HikariDataSource) source).getConnectionInitSql();
      return sql != null && SqlSummary.of(sql).has(SqlSummary.Effect.SETS_DEFAULT_ISOLATION);
    }

    /** Reads the settings each time, since passwords rotate. */
    static Connection connect(DataSource source) throws SQLException {
      HikariDataSource pool = (HikariDataSource) source;
      Object credentials = credentials(pool);
      String user = (String) get(credentials, "getUsername");
      String password = (String) get(credentials, "getPassword");
      if (pool.getDataSource() != null) {
        return user == null
            ? pool.getDataSource().getConnection()
            : pool.getDataSource().getConnection(user, password);
      }
      String url = pool.getJdbcUrl();
      String driver = pool.getDriverClassName();
      if (url == null
          || !url.startsWith("jdbc:postgresql:")
          || pool.getDataSourceClassName() != null
          || (driver != null && !driver.equals(Driver.class.getName()))) {
        // Only the pool knows how to log in.
        return pool.getConnection();
      }
      Properties properties = new Properties();
      pool.getDataSourceProperties()
          .forEach((name, value) -> properties.setProperty(name.toString(), value.toString()));
      if (user != null) {
        properties.setProperty("user", user);
        if (password != null) {
          properties.setProperty("password", password);
        }
      } else if (password != null) {
        properties.putIfAbsent("password", password);
      }
      return connectFeed(url, properties);
    }

    /**
     * Returns what the pool takes its user and password from: a provider's credentials since
     * version 7, its own since version 6, and before that itself.
     */
    private static Object credentials(HikariDataSource pool) throws SQLException {
      Object provider = get(pool, "getCredentialsProvider");
      Object credentials = null;
      if (provider != null) {
        credentials = get(provider, "getCredentials");
      } else if (!Boolean.getBoolean(
          "com.zaxxer.hikari.legacy.supportUserPassDataSourceOverride")) {
        credentials = get(pool, "getCredentials");
      }
      return credentials == null ? pool : credentials;
    }

    /** Calls a getter, or returns null if this version of HikariCP has none of that name. */
    private static @Nullable Object get(Object target, String getter) throws SQLException {
      try {
        Method method = target.getClass().getMethod(getter);
        // A provider's class is the application's, and need not be public.
        method.trySetAccessible();
        return Proxies.invoke(target, method, new Object[0]);
      } catch (NoSuchMethodException e) {
        return null;
      }
    }
  }

  /** Connects straight through pgjdbc, under the feed's name. */
  public static Connection connectFeed(String url, Properties properties) throws SQLException {
    // The last of a URL's parameters wins over the others, and over the properties.
    String named =
        url + (url.contains("?") ? "&" : "?") + "ApplicationName=" + FEED_APPLICATION_NAME;
    properties.putIfAbsent("loginTimeout", "10");
    Connection connection = new Driver().connect(named, properties);
    if (connection == null) {
      throw new SQLException("pgjdbc does not accept the pool's URL", "08001");
    }
    return connection;
  }
}
