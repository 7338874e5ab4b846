package dev.txcache.internal.postgres;

import dev.txcache.internal.log.Changes;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The answer to an {@link EnterCall}.
 *
 * @param refusal why no pin was entered, or null if one was
 * @param sequence the number of the backend's last report
 * @param changes those that lead up to the pin, if it is a new one
 */
public record EnterReply(
    @Nullable String refusal,
    long era,
    long pin,
    long scope,
    long sequence,
    @Nullable Changes changes) {

  public static EnterReply refused(String why) {
    return new EnterReply(why, 0, 0, 0, 0, null);
  }

  /** Reads the call's one row. */
  public static EnterReply read(ResultSet row) throws SQLException {
    row.next();
    return Replies.ofEnter(row.getBytes(1));
  }
}
