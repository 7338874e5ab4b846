package dev.txcache.internal.statement;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;
import org.postgresql.core.ParameterList;
import org.postgresql.util.StreamWrapper;

/**
 * One parameter as pgjdbc will send it. Two are equal if their types and contents are.
 *
 * @param value a string for text format, a {@link ByteBuffer} for binary format, or null for SQL's
 *     null. Nobody modifies it
 */
public record Parameter(int typeOid, @Nullable Object value) {
  /** Its content can be read only once, so it has no value here. */
  static final Parameter STREAM = new Parameter(-1, null);

  static final Parameter UNSET = new Parameter(-2, null);

  /** Takes an element of {@link ParameterList#getValues}. */
  static Parameter of(int typeOid, @Nullable Object held) {
    if (held == null) {
      return UNSET;
    } else if (held instanceof String) {
      return new Parameter(typeOid, held);
    } else if (held instanceof byte[] bytes) {
      return new Parameter(typeOid, ByteBuffer.wrap(bytes));
    } else if (held instanceof StreamWrapper bytea
        && typeOid == Oid.BYTEA
        && bytea.getBytes() != null) {
      return new Parameter(
          typeOid, ByteBuffer.wrap(bytea.getBytes(), bytea.getOffset(), bytea.getLength()));
    }
    // pgjdbc marks SQL's null by a bare object.
    return held.getClass() == Object.class ? new Parameter(typeOid, null) : STREAM;
  }

  @SuppressWarnings("ByteBufferBackingArray") // each wraps a whole array
  void copyTo(ParameterList list, int index) throws SQLException {
    if (value instanceof String text) {
      list.setStringParameter(index, text, typeOid);
    } else if (value instanceof ByteBuffer bytea && typeOid == Oid.BYTEA) {
      list.setBytea(index, bytea.array(), bytea.position(), bytea.remaining());
    } else if (value instanceof ByteBuffer bytes) {
      list.setBinaryParameter(index, bytes.array(), typeOid);
    } else {
      list.setNull(index, typeOid);
    }
  }
}
