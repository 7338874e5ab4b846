package dev.txcache.failover.internal.site;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.internal.protocol.Strategy;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One database that requests can use, with a cache of its {@link DatabaseInfo}. Thread-safe. */
public final class Site {
  /** Lends connections. Closing one gives it back. */
  public interface ConnectionSource {
    Connection connect() throws SQLException;
  }

  /**
   * What a database reports about itself.
   *
   * @param identity identifies the database, and is the same on its standbys and after a restart
   * @param startedAt when its server started, which tells the database from a copy of it
   */
  record DatabaseInfo(
      Strategy strategy, String version, String identity, String startedAt, boolean canPrepare) {}

  private static final String DESCRIBE =
      """
      SELECT pg_catalog.to_regproc('mip.strategy') IS NOT NULL, pg_catalog.pg_is_in_recovery(),
        (SELECT system_identifier FROM pg_catalog.pg_control_system()) || '/'
          || (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()),
        EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time()),
        pg_catalog.current_setting('max_prepared_transactions') <> '0'
      """;
  private static final String DESCRIBE_SCHEMA =
      """
      SELECT mip.strategy(), pg_catalog.bool_and(pg_catalog.has_function_privilege(oid, 'EXECUTE')),
        pg_catalog.quote_ident(current_user)
      FROM pg_catalog.pg_proc WHERE pronamespace = 'mip'::pg_catalog.regnamespace
      """;

  private final String name;
  private final ConnectionSource source;
  private final @Nullable Site original;
  private volatile @Nullable DatabaseInfo info;

  public Site(String name, ConnectionSource source) {
    this(name, source, null);
  }

  private Site(String name, ConnectionSource source, @Nullable Site original) {
    this.name = name;
    this.source = source;
    this.original = original;
  }

  /** Returns a copy with another source. If the copy loads different info, this site reloads. */
  public Site withSource(ConnectionSource other) {
    return new Site(name, other, this);
  }

  public String name() {
    return name;
  }

  ConnectionSource source() {
    return source;
  }

  /** Makes the next use query the database again, in case its address now leads elsewhere. */
  public void forgetInfo() {
    info = null;
  }

  /** Returns the cached info, or queries it. Throws if the database is not set up for requests. */
  DatabaseInfo loadInfo(Connection connection) throws SQLException {
    DatabaseInfo current = info;
    if (current == null) {
      try {
        current = queryInfo(connection);
        info = current;
      } finally {
        if (original != null && !Objects.equals(current, original.info)) {
          original.forgetInfo();
        }
      }
    }
    return current;
  }

  private DatabaseInfo queryInfo(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet server = statement.executeQuery(DESCRIBE)) {
      server.next();
      if (server.getBoolean(2)) {
        throw notReady("is a standby. Point its data source at the primary.");
      }
      if (!server.getBoolean(1)) {
        throw notReady(
            "has no table of outcomes. On a server with the sibling patches, run CREATE EXTENSION mip. On any other, run the SQL that './txcache failover schema' prints.");
      }
      String version = queryVersion(connection);
      return new DatabaseInfo(
          requireNonNull(Strategy.ofVersion(version)),
          version,
          server.getString(3),
          server.getString(4),
          server.getBoolean(5));
    }
  }

  private String queryVersion(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet schema = statement.executeQuery(DESCRIBE_SCHEMA)) {
      schema.next();
      String version = schema.getString(1);
      if (Strategy.ofVersion(version) == null) {
        throw notReady(
            "speaks '" + version + "', which this version does not. Upgrade mip-failover.");
      }
      if (!schema.getBoolean(2)) {
        throw notReady(
            "has not let this role in. Run: GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA mip TO "
                + schema.getString(3));
      }
      return version;
    }
  }

  SQLException notReady(String problem) {
    return new SQLException("Site '" + name + "' " + problem, SqlStates.NOT_READY);
  }
}
