package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Equalities under a collation by which different bytes are equal. */
class CollationTest {
  @RegisterExtension final App app = App.with();

  @BeforeEach
  void createTables() {
    assumeTrue(
        app.database.query("SELECT to_regcollation('\"und-x-icu\"') IS NOT NULL").equals("t"),
        "this PostgreSQL was built without ICU, and so has no such collation");
    app.database.execute(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = off)",
        "CREATE DOMAIN blind_name AS name COLLATE blind",
        """
        CREATE TABLE t (text text COLLATE blind, varchar varchar COLLATE blind,
          padded char(8) COLLATE blind, name name COLLATE blind, domain blind_name, exact text)
        """,
        "CREATE TABLE wanted (id int, name name COLLATE blind, text text COLLATE blind)",
        "INSERT INTO wanted VALUES (1, 'ann', 'ann')");
  }

  @Test
  void aMatchInAnotherCaseInvalidatesWhateverTheTypes() throws SQLException {
    // PostgreSQL's own hash join misses such matches between names.
    app.database.execute("ALTER DATABASE " + app.database.name() + " SET enable_hashjoin = off");
    Map<String, Probe> counts = new LinkedHashMap<>();
    for (String column : List.of("text", "varchar", "padded", "name", "domain", "exact")) {
      for (String condition :
          List.of(
              "t.%s = 'ann'::name COLLATE blind",
              "'ann'::text COLLATE blind = t.%s",
              "t.%s COLLATE blind = ANY ('{ann}'::name[])",
              "t.%s = w.name",
              "t.%s = w.text COLLATE blind")) {
        String sql = "SELECT count(*) FROM wanted w, t WHERE w.id = 1 AND " + condition;
        counts.put(sql.formatted(column), app.probe(sql.formatted(column)).loads("0"));
      }
    }
    app.outside("INSERT INTO t VALUES ('ANN', 'ANN', 'ANN', 'ANN', 'ANN', 'ANN')");
    for (Map.Entry<String, Probe> count : counts.entrySet()) {
      assertThat(count.getValue().call()).as(count.getKey()).isEqualTo("1");
      count.getValue().hits("1");
    }
  }

  @Test
  void textStillDependsOnItsOwnValueAlone() throws SQLException {
    Probe count = app.probe("SELECT count(*) FROM t WHERE text = 'ann'").loads("0");
    app.outside("INSERT INTO t VALUES ('Bob')");
    count.hits("0");
    app.outside("INSERT INTO t VALUES ('Ann')");
    count.loads("1");
  }
}
