package dev.txcache.internal.session;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.pgjdbc.PostgresConnection;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.BaseStatement;
import org.postgresql.core.QueryExecutor;

/**
 * Describes the database, role, search path and time zone of a caller's next statement. Unlike a
 * scope, this is known in any transaction and without the extension, but may take a round trip.
 * Thread-safe.
 */
final class Logins {
  private static final String AS_LENT = "";

  private final Pool pool;

  /** Whether the pool lends alike to every caller, so that only a borrower can differ. */
  private final boolean ignoresCaller;

  private volatile @Nullable String lent;

  /** How each of a router's pools lends, so that each is borrowed from only once for this. */
  private final Map<String, String> lentByRoute = new ConcurrentHashMap<>();

  Logins(Pool pool, boolean ignoresCaller) {
    this.pool = pool;
    this.ignoresCaller = ignoresCaller;
  }

  /** Notes how a connection comes, before any borrower has changed it. */
  void onFirstLoan(Connection first) {
    try {
      lent = ignoresCaller ? describe(PostgresConnection.of(first), null) : null;
    } catch (SQLException e) {
      // A server that only speaks PostgreSQL's protocol may lack these settings.
      lent = null;
    }
  }

  /** Returns null if there is no telling. */
  @Nullable String of(@Nullable JdbcSession session, @Nullable String route) throws SQLException {
    if (ignoresCaller
        || route == null
        || (session != null && session.borrowed.physical() != null)) {
      return ask(session, route);
    }
    String login = lentByRoute.get(route);
    if (login == null) {
      login = ask(session, route);
      if (login != null) {
        lentByRoute.put(route, login);
      }
    }
    return login;
  }

  private @Nullable String ask(@Nullable JdbcSession session, @Nullable String route)
      throws SQLException {
    if (session != null && session.holdsConnection()) {
      session.physical();
      // An unwrapped connection may be in a COPY, whose end our SQL would wait for.
      return session.borrowed.isUnwrapped()
          ? null
          : describe(session.borrowed.isPostgres() ? session.borrowed.postgres() : null, route);
    }
    if (ignoresCaller) {
      return AS_LENT;
    }
    try (Connection borrowed = pool.borrow(null, Pool.ConnectionAction.NONE)) {
      return describe(PostgresConnection.of(borrowed), route);
    }
  }

  private @Nullable String describe(@Nullable PostgresConnection postgres, @Nullable String route)
      throws SQLException {
    if (postgres == null) {
      return AS_LENT;
    }
    if (postgres.hasFailed()) {
      return null;
    }
    BaseConnection pgjdbc = postgres.pgjdbc();
    List<@Nullable Object> parts = new ArrayList<>();
    if (!ignoresCaller && route != null) {
      parts.add(route);
    } else if (!ignoresCaller) {
      parts.add(pgjdbc.getQueryExecutor().getHostSpec());
      parts.add(pgjdbc.getQueryExecutor().getDatabase());
    }
    String user = pgjdbc.getParameterStatus("session_authorization");
    parts.add(user);
    parts.add(pgjdbc.getParameterStatus("TimeZone"));
    // Unlike a query, SHOW takes no snapshot, and so leaves the transaction as it was.
    try (BaseStatement show = pgjdbc.createStatement().unwrap(BaseStatement.class)) {
      postgres.withoutResultLimit(
          () ->
              show.executeWithFlags(
                  "SHOW role; SHOW search_path", QueryExecutor.QUERY_SUPPRESS_BEGIN));
      // Flyway and other tools restore these in other words than they found them in.
      String role = valueOf(show);
      parts.add(role.equals("none") ? user : role);
      show.getMoreResults();
      parts.add(
          Arrays.stream(valueOf(show).split(","))
              .map(String::strip)
              .filter(schema -> !schema.equals("\"$user\""))
              .distinct()
              .toList());
    }
    String login = parts.toString();
    return login.equals(lent) ? AS_LENT : login;
  }

  private static String valueOf(BaseStatement show) throws SQLException {
    ResultSet setting = requireNonNull(show.getResultSet());
    setting.next();
    return setting.getString(1);
  }
}
