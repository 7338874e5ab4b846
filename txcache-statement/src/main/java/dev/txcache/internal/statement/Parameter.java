package dev.txcache.internal.statement;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;
import org.postgresql.core.ParameterList;
import org.postgresql.util.StreamWrapper;

/**
 * One parameter as pgjdbc will send it.
 *
 * @param value a string for text format, bytes for binary format, or null for SQL's null. Nobody
 *     modifies it
 */
public record Parameter(int typeOid, @Nullable Object value) {
  /** Its content can be read only once, so it has no value here. */
  static final Parameter STREAM = new Parameter(-1, null);

  static final Parameter UNSET = new Parameter(-2, null);

  /** Takes an element of {@link ParameterList#getValues}. */
  static Parameter of(int typeOid, @Nullable Object held) {
    if (held == null) {
      return UNSET;
    } else if (held.getClass() == Object.class) {
      return new Parameter(typeOid, null);
    }
    boolean isInMemory =
        held instanceof String
            || held instanceof byte[]
            || (held instanceof StreamWrapper bytea
                && typeOid == Oid.BYTEA
                && bytea.getBytes() != null);
    return isInMemory ? new Parameter(typeOid, held) : STREAM;
  }

  boolean isUntyped() {
    return typeOid == Oid.UNSPECIFIED;
  }

  @SuppressWarnings("NullAway") // only a StreamWrapper that has bytes is kept
  void copyTo(ParameterList list, int index) throws SQLException {
    if (value instanceof String text) {
      list.setStringParameter(index, text, typeOid);
    } else if (value instanceof byte[] bytes) {
      list.setBinaryParameter(index, bytes, typeOid);
    } else if (value instanceof StreamWrapper bytea) {
      list.setBytea(index, bytea.getBytes(), bytea.getOffset(), bytea.getLength());
    } else {
      list.setNull(index, typeOid);
    }
  }
}
