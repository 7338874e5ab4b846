package dev.txcache.harness.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ScriptUtils;

/** Fills the tables of one schema, and touches no other. */
public final class Tables implements AutoCloseable {
  private final Connection connection;
  private final Progress progress;

  /** The progress takes a step for each id that is copied. */
  public Tables(String url, Progress progress) throws SQLException {
    this.connection = DriverManager.getConnection(url);
    this.progress = progress;
  }

  public void runScript(Class<?> beside, String file) {
    ScriptUtils.executeSqlScript(connection, new ClassPathResource(file, beside));
  }

  /** Copies in the rows of each id from 1 on. */
  public void copy(String table, int ids, IntFunction<String> rows)
      throws IOException, SQLException {
    try (OutputStream out =
        new PGCopyOutputStream(
            connection.unwrap(PGConnection.class), "COPY " + table + " FROM STDIN")) {
      for (int id = 1; id <= ids; id++) {
        out.write(rows.apply(id).getBytes(UTF_8));
        progress.advance(1);
      }
    }
  }

  /** No value may hold a tab, a line break or a backslash. */
  public static String row(Object... values) {
    StringJoiner row = new StringJoiner("\t", "", "\n");
    for (Object value : values) {
      row.add(value.toString());
    }
    return row.toString();
  }

  public void vacuum() throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet own =
            statement.executeQuery(
                "SELECT string_agg(format('%I.%I', schemaname, tablename), ', ') FROM pg_tables WHERE schemaname = current_schema()")) {
      own.next();
      statement.execute("VACUUM (FREEZE, ANALYZE) " + own.getString(1));
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
