package dev.txcache.extension;

import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Probe;
import java.nio.file.Path;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Writes by other extensions' C code, which need not go through the table access method. */
class DirectWriteTest {
  private static final Path LIBRARY = Cluster.shared().library("direct_writes");
  private static final String SUM = "SELECT sum(v) FROM t";

  @RegisterExtension final App app = App.with();

  @BeforeEach
  void createSchema() {
    createSchema(app.database);
  }

  private static void createSchema(Database database) {
    String inC = " RETURNS void LANGUAGE c AS '" + LIBRARY + "'";
    database.execute(
        "CREATE TABLE t AS SELECT 1 << i AS v FROM generate_series(0, 7) i",
        "CREATE TABLE other (id int PRIMARY KEY, v text)",
        "INSERT INTO other VALUES (1, 'a'), (2, 'b')",
        "CREATE FUNCTION direct_write(regclass, text)" + inC,
        "CREATE FUNCTION write_at_commit(regclass, text)" + inC,
        "CREATE FUNCTION direct_drop(regclass)" + inC);
  }

  @Test
  void eachKindOfWriteInvalidatesItsTableAlone() throws SQLException {
    Probe other = app.probe("SELECT v FROM other WHERE id = 1").loads("a");
    Probe sum = app.probe(SUM).loads("255");
    Probe twos = app.probe("SELECT count(*) FROM t WHERE v = 2").loads("1");
    app.outside("SELECT direct_write('t', 'delete')");
    sum.loads("254");
    app.outside("SELECT direct_write('t', 'copy')");
    twos.loads("2");
    app.outside("SELECT direct_write('t', 'zero')");
    twos.loads("1");
    other.hits("a");
  }

  @Test
  void ordinaryWritesInTheSameTransactionDoNotHideOne() throws SQLException {
    String delete = "SELECT direct_write('t', 'delete')";
    String insert = "INSERT INTO t VALUES (1000)";
    Probe small = app.probe("SELECT sum(v) FROM t WHERE v IN (1, 2, 4, 8, 16)").loads("31");
    app.outside("BEGIN", insert, delete, "COMMIT");
    small.loads("30");
    app.outside("BEGIN", "SAVEPOINT s", insert, "ROLLBACK TO s", delete, "COMMIT");
    small.loads("28");
    app.outside(insert, "BEGIN", "SAVEPOINT s", delete, "RELEASE s", insert, "COMMIT");
    small.loads("24");
    app.outside("BEGIN", delete, "PREPARE TRANSACTION 'direct'", "COMMIT PREPARED 'direct'");
    small.loads("16");
  }

  @Test
  void ordinaryWritesAreNotTakenForOne() throws SQLException {
    Probe first = app.probe("SELECT v FROM other WHERE id = 1").loads("a");
    app.outside(
        "UPDATE other SET v = v WHERE id = 2",
        "BEGIN",
        "SAVEPOINT s",
        "INSERT INTO other SELECT generate_series(10, 20)",
        "ROLLBACK TO s",
        "INSERT INTO other VALUES (2), (3) ON CONFLICT (id) DO UPDATE SET v = 'c'",
        "UPDATE other SET v = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i)"
            + " WHERE id = 3",
        "CREATE TEMP TABLE scratch ON COMMIT DROP AS SELECT 1",
        "COMMIT",
        "DELETE FROM other WHERE id = 3");
    first.hits("a");
  }

  @Test
  void aSessionThatKeepsNoStatisticsStillInvalidates() throws SQLException {
    Probe sum = app.probe(SUM).loads("255");
    app.outside("SET track_counts = off", "SELECT direct_write('t', 'delete')");
    sum.loads("254");
  }

  @Test
  void aDroppedPartitionInvalidates() throws SQLException {
    app.database.execute(
        "CREATE TABLE parts (v int) PARTITION BY LIST (v)",
        "CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1)",
        "CREATE TABLE part2 PARTITION OF parts FOR VALUES IN (2)",
        "INSERT INTO parts VALUES (1), (2)");
    Probe sum = app.probe("SELECT sum(v) FROM parts").loads("3");
    app.outside("SELECT direct_drop('part1')");
    sum.loads("2");
  }

  @Test
  @Tag("slow")
  void aWriteFromALaterCommitCallbackInvalidates() throws SQLException {
    try (Cluster cluster = new Cluster().start()) {
      cluster.restartWith("shared_preload_libraries = '" + LIBRARY + "', txcache");
      createSchema(cluster.admin());
      try (App own = new App(cluster.admin())) {
        Probe sum = own.probe(SUM).loads("255");
        own.outside("SELECT write_at_commit('t', 'properly')");
        sum.loads("254");
        own.outside("SELECT write_at_commit('t', 'delete')");
        sum.loads("252");
        own.outside("BEGIN", "SELECT write_at_commit('t', 'delete')", "PREPARE TRANSACTION 'late'");
        sum.hits("252");
        own.outside("COMMIT PREPARED 'late'");
        sum.loads("248");
      }
    }
  }
}
