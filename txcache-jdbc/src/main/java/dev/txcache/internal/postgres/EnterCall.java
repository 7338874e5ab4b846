package dev.txcache.internal.postgres;

import java.sql.PreparedStatement;
import java.sql.SQLException;

/**
 * A request to enter a pin.
 *
 * @param since the newest pin whose changes the caller knows
 * @param pin zero for a new one
 * @param untouched whether the transaction has yet to see any data
 */
public record EnterCall(long subscriber, long era, long since, long pin, boolean untouched) {
  public static final String SQL = "SELECT txcache.enter(?,?,?,?,?)";
  public static final int PARAMETERS = 5;

  public void bind(PreparedStatement statement) throws SQLException {
    statement.setLong(1, subscriber);
    statement.setLong(2, era);
    statement.setLong(3, since);
    statement.setLong(4, pin);
    statement.setBoolean(5, untouched);
  }

  /** Returns the call for a statement that takes no parameters. */
  public String literalSql() {
    return "SELECT txcache.enter('"
        + subscriber
        + "','"
        + era
        + "',"
        + since
        + ","
        + pin
        + ","
        + untouched
        + ")";
  }
}
