package dev.txcache.internal.source.extension;

import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.statement.Prefix;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** The SQL that asks the extension to enter a pin. */
public record EnterCall(long subscriber, SourceConnection.Request request) implements Prefix {
  @Override
  public String sql() {
    return "SELECT txcache.enter(?,?,?,?,?)";
  }

  @Override
  public void bind(PreparedStatement statement) throws SQLException {
    statement.setLong(1, subscriber);
    statement.setLong(2, request.era());
    statement.setLong(3, request.knownPin());
    statement.setLong(4, request.pin());
    statement.setBoolean(5, request.isUntouched());
  }

  @Override
  public String literalSql() {
    // Without quotes, the least long would be read as the negation of too large a number.
    return "SELECT txcache.enter('%s','%s',%s,%s,%s)"
        .formatted(
            subscriber, request.era(), request.knownPin(), request.pin(), request.isUntouched());
  }
}
