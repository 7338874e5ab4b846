package dev.txcache.internal.source.extension;

import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.statement.Prefix;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/**
 * The SQL that asks the extension to enter a pin.
 *
 * @param client a subscriber, or what {@link #clientOf} makes of one
 */
public record EnterCall(long client, SourceConnection.Request request) implements Prefix {
  static final int SUBSCRIBER_BITS = 40;

  /**
   * Adds the process ID that a connection was given. A backend that finds its own there has no
   * PgBouncer in front of it, and can send long messages.
   */
  static long clientOf(long subscriber, int backendPid) {
    boolean fits = backendPid >>> (Long.SIZE - SUBSCRIBER_BITS) == 0;
    return fits ? (long) backendPid << SUBSCRIBER_BITS | subscriber : subscriber;
  }

  @Override
  public String sql() {
    return "SELECT txcache.enter(?,?,?,?,?)";
  }

  @Override
  public void bind(PreparedStatement statement) throws SQLException {
    statement.setLong(1, client);
    statement.setLong(2, request.era());
    statement.setLong(3, request.knownPin());
    statement.setLong(4, request.pin());
    statement.setBoolean(5, request.isUntouched());
  }

  @Override
  public String literalSql() {
    // Without quotes, the least long would be read as the negation of too large a number.
    return "SELECT txcache.enter('%s','%s',%s,%s,%s)"
        .formatted(client, request.era(), request.knownPin(), request.pin(), request.isUntouched());
  }
}
