package dev.txcache.internal.statement;

import java.sql.PreparedStatement;
import java.sql.SQLException;

/** One query of ours that travels ahead of an application's statement. */
public interface Prefix {
  /** Returns its SQL, with a question mark for each parameter. */
  String sql();

  /** Sets its parameters, which come first in the statement. */
  void bind(PreparedStatement statement) throws SQLException;

  /** Returns its SQL with the parameters written out, for a statement that is not prepared. */
  String literalSql();
}
