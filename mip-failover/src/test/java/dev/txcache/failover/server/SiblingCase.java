package dev.txcache.failover.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** One request at one site, with its instances driven by hand. */
abstract class SiblingCase {
  static final String TIMES_TEN = "UPDATE t SET v = v * 10 WHERE id = 1 RETURNING v";

  private final List<Session> sessions = new ArrayList<>();
  private Database original;
  Database database;
  String request = "r";

  abstract Cluster cluster();

  @BeforeEach
  void createTables() {
    original = cluster().newDatabase();
    database = original;
    session()
        .ok(
            """
        CREATE EXTENSION amcheck;
        CREATE TABLE t (id int PRIMARY KEY, v int, big text); ALTER TABLE t ALTER big SET STORAGE external;
        CREATE TABLE u (k text PRIMARY KEY, who int);
        CREATE TABLE parent (id int PRIMARY KEY, v int); CREATE TABLE child (id int PRIMARY KEY, p int REFERENCES parent);
        INSERT INTO t SELECT generate_series(1, 3), 100; INSERT INTO parent VALUES (1, 1); VACUUM FREEZE t
        """);
  }

  @AfterEach
  void closeSessions() {
    sessions.forEach(Session::close);
    sessions.clear();
    // A name belongs to the whole server, and the next test will want it.
    Session cleaner = new Session(original);
    for (String gid :
        cleaner
            .run("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
            .split(";", -1)) {
      cleaner.run("ROLLBACK PREPARED '" + gid + "'");
    }
    cleaner.close();
    // A later standby would have to copy it.
    original.close();
  }

  Session session() {
    return session(database);
  }

  Session session(Database of) {
    sessions.add(new Session(of));
    return sessions.get(sessions.size() - 1);
  }

  String gid(int instance) {
    return "'mip:i%d:main:%s'".formatted(instance, request);
  }

  String begin() {
    return "BEGIN; SELECT mip.begin('" + request + "');";
  }

  String prepare(int instance) {
    return ";SELECT mip.vote(%s, %d, 'f', 'r%d'); PREPARE TRANSACTION 'mip'"
        .formatted(gid(instance), instance, instance);
  }

  Session running(String work) {
    return session().ok(begin() + work);
  }

  /** Each {@code #} in the work stands for the instance's number. */
  void prepared(int instance, String work) {
    running(work.replace("#", "" + instance) + prepare(instance));
  }

  void commit(int instance) {
    database.execute("COMMIT PREPARED " + gid(instance));
  }

  void rollBack(int instance) {
    database.execute("ROLLBACK PREPARED " + gid(instance));
  }

  String instances() {
    return database.query("SELECT state, result FROM mip.instances('" + request + "')");
  }

  /** Prepares two siblings that change the same row, and insert the same key. */
  void preparePair() {
    for (int i = 1; i <= 2; i++) {
      running("")
          .expect("SELECT v FROM t WHERE id = 1", "100")
          .ok(
              "UPDATE t SET v = v + %d WHERE id = 1; INSERT INTO u VALUES ('k', %d)"
                  .formatted(i, i))
          .expect("SELECT v FROM t WHERE id = 1", "" + (100 + i))
          .ok(prepare(i));
    }
  }

  /** Asserts the rows of t, both in the heap and through the index. */
  void assertRows(String rows) {
    String query = "SELECT id, v FROM t ORDER BY 1";
    session()
        .expect("SET enable_indexscan = off; SET enable_bitmapscan = off;" + query, rows)
        .expect("RESET ALL; SET enable_seqscan = off;" + query, rows);
  }

  void assertSettledAndSound() {
    assertThat(Servers.prepared(database)).isEqualTo("0");
    Servers.assertSound(database);
    database.execute("VACUUM FREEZE t, u, parent, child");
    Servers.assertSound(database);
    assertThat(database.query("SELECT bt_index_parent_check('t_pkey', true)")).isEmpty();
  }
}
