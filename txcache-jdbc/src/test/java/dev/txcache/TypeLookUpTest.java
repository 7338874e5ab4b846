package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Array;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.postgresql.util.PGobject;

/** pgjdbc asks the catalogs about a type when a connection first meets it. */
class TypeLookUpTest {
  private static final String VALUE = "SELECT v FROM t WHERE id = 1";

  @RegisterExtension
  final App app =
      App.with(
          "CREATE TYPE mood AS ENUM ('sad', 'glad')",
          "CREATE TABLE t (id serial, v int, doc jsonb, mood mood, moods mood[], address inet)",
          "CREATE FUNCTION first_doc() RETURNS jsonb STABLE RETURN (SELECT doc FROM t WHERE id = 1)",
          "INSERT INTO t VALUES (1, 0, '[1]', 'glad', '{sad}', '::1'), (2, 0, '[2]', 'sad', '{}', NULL)");

  private record Use(String expected, SqlFunction<Connection, Object> action) {}

  private static final List<Use> USES =
      List.of(
          new Use("[1]", c -> firstRow(c, "doc").getObject(1)),
          new Use("glad", c -> firstRow(c, "mood").getObject("mood")),
          new Use(
              "[sad]", c -> Arrays.asList((Object[]) firstRow(c, "moods").getArray(1).getArray())),
          new Use(
              "inet true",
              c -> {
                ResultSetMetaData columns = firstRow(c, "address, id").getMetaData();
                return columns.getColumnTypeName(1) + " " + columns.isAutoIncrement(2);
              }),
          new Use(
              "2",
              c -> {
                PGobject sad = new PGobject();
                sad.setType("mood");
                sad.setValue("sad");
                return Sql.query(c, "SELECT id FROM t WHERE doc @> '2' AND ? IS NOT NULL", sad);
              }),
          new Use(
              "2",
              c -> {
                Array documents = c.createArrayOf("jsonb", new String[] {"[2]"});
                return Sql.query(c, "SELECT id FROM t WHERE doc = ANY (?)", documents);
              }),
          new Use(
              "[1]",
              c -> {
                CallableStatement call = c.prepareCall("{? = call first_doc()}");
                call.registerOutParameter(1, Types.OTHER);
                call.execute();
                return call.getObject(1);
              }),
          new Use(
              "[1][2]",
              c -> {
                PreparedStatement query = c.prepareStatement("SELECT doc FROM t ORDER BY id");
                query.setFetchSize(1);
                StringBuilder all = new StringBuilder();
                for (ResultSet rows = query.executeQuery(); rows.next(); ) {
                  all.append(rows.getObject(1));
                }
                return all;
              }));

  private static ResultSet firstRow(Connection connection, String columns) throws SQLException {
    ResultSet rows =
        connection.prepareStatement("SELECT " + columns + " FROM t WHERE id = 1").executeQuery();
    rows.next();
    return rows;
  }

  @Test
  void aLookUpNeitherFailsNorCostsAHit() throws SQLException {
    int v = 0;
    for (Use use : USES) {
      for (boolean autoCommit : List.of(false, true)) {
        // A new connection knows no types.
        try (App fresh = new App(app.database)) {
          Probe next = fresh.probe("SELECT count(*) FROM t");
          Probe probe =
              fresh.probe(
                  () -> {
                    try (Connection connection = fresh.source.getConnection()) {
                      connection.setReadOnly(true);
                      connection.setAutoCommit(autoCommit);
                      return Sql.query(connection, VALUE)
                          + use.action.apply(connection)
                          + Sql.query(connection, VALUE);
                    }
                  });
          probe.loads(v + use.expected + v);
          next.loads("2");
          Sql.execute(fresh.source, "UPDATE t SET v = " + ++v);
          probe.loads(v + use.expected + v);
        }
      }
    }
  }

  @Test
  void aLookUpBetweenCallsCostsNoHit() throws SQLException {
    try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
      assertThat(firstRow(connection, "mood").getObject(1)).isEqualTo("glad");
      app.probe(() -> Sql.query(connection, VALUE)).loads("0");
    }
  }

  @Test
  void aCursorThatPgjdbcFetchesIsNoLookUp() throws SQLException {
    try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ);
        Statement statement = connection.createStatement()) {
      Probe rows =
          app.probe(
              () -> {
                ResultSet name = statement.executeQuery("SELECT 'c'::refcursor FROM t LIMIT 1");
                name.next();
                return Sql.text((ResultSet) name.getObject(1));
              });
      Sql.query(connection, VALUE);
      for (String value : List.of("1", "2")) {
        statement.execute("DECLARE c CURSOR FOR SELECT " + value);
        rows.misses(value);
      }
    }
  }
}
