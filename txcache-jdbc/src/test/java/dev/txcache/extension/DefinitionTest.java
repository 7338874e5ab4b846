package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.txcache.SqlSupplier;
import dev.txcache.testing.App;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An entry ends with any definition that it used, however indirectly, and with no other. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DefinitionTest {
  private static final String UNRELATED =
      """
      CREATE SCHEMA elsewhere; CREATE TABLE elsewhere.t (v int); CREATE TYPE fresh AS ENUM ('a');
      CREATE FUNCTION fresh() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE TABLE unread (z int);
      CREATE FUNCTION elsewhere.f(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
      GRANT SELECT ON ALL TABLES IN SCHEMA public TO pg_monitor; CREATE INDEX ON t (v)
      """;

  private final App app = App.with();

  private void startWith(String setUp) throws SQLException {
    app.outside(
        """
        DROP SCHEMA IF EXISTS public, postgres, elsewhere, lib CASCADE; CREATE SCHEMA public;
        CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 10);
        CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE FUNCTION g(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1'
        """,
        setUp == null ? "" : setUp);
  }

  @AfterAll
  void dropDatabase() {
    app.afterEach(null);
  }

  /** Returns the rows, or the error's code. */
  private static String outcome(SqlSupplier<String> query) {
    try {
      return query.get();
    } catch (SQLException e) {
      return "error " + e.getSQLState();
    }
  }

  private String truth(String sql) throws SQLException {
    try (Connection connection = app.database.connect()) {
      return outcome(() -> Sql.query(connection, sql));
    }
  }

  private void assertShows(String setUp, String sql, String ddl) throws SQLException {
    startWith(setUp);
    String before = truth(sql);
    Probe value = app.probe(sql);
    assertThat(value.call()).isEqualTo(before);
    Polls.soon().untilAsserted(() -> value.hits(before));
    app.outside(UNRELATED);
    value.hits(before);
    app.outside(ddl);
    assertThat(outcome(value::call)).isEqualTo(truth(sql)).isNotEqualTo(before);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          | SELECT g(v) FROM t
          | SELECT g(1) FROM t
          CREATE FUNCTION f(int) RETURNS int LANGUAGE sql STABLE AS 'SELECT $1 + g(1)' | SELECT f(v) FROM t
          CREATE FUNCTION f(int) RETURNS int LANGUAGE sql STRICT AS 'SELECT g(v) FROM t' | SELECT f(v) FROM t
          CREATE FUNCTION f(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN g($1); END' | SELECT f(v) FROM t
          CREATE FUNCTION f(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN g($1); END' | SELECT f(1) FROM t
          CREATE FUNCTION f(a int, b int DEFAULT g(1)) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN b; END' | SELECT f(v) FROM t
          CREATE FUNCTION f() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT g(v) FROM t' | SELECT * FROM f()
          CREATE VIEW w AS SELECT g(v) FROM t | SELECT * FROM w
          CREATE OPERATOR @@@ (rightarg = int, function = g) | SELECT @@@ v FROM t
          CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, finalfunc = g) | SELECT total(v) FROM t
          CREATE FUNCTION f(mood) RETURNS int LANGUAGE sql AS 'SELECT g(1)'; CREATE CAST (mood AS int) WITH FUNCTION f | SELECT 'sad'::mood::int FROM t
          CREATE FUNCTION c(mood) RETURNS int LANGUAGE sql AS 'SELECT g(1)'; CREATE CAST (mood AS int) WITH FUNCTION c AS ASSIGNMENT; CREATE FUNCTION f(m mood) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN m; END' | SELECT f('sad') FROM t
          CREATE DOMAIN small AS int CHECK (g(VALUE) < 11) | SELECT v::small FROM t
          """)
  void aReplacedFunctionShows(String setUp, String sql) throws SQLException {
    assertShows(
        setUp,
        sql,
        "CREATE OR REPLACE FUNCTION g(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 + 1'");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          CREATE TABLE addr (city text); CREATE TABLE p (a addr); INSERT INTO p VALUES (ROW('x')) | SELECT to_json(p) FROM p | ALTER TABLE addr RENAME city TO town
          CREATE TYPE a AS (x int); CREATE DOMAIN d AS a[]; CREATE TYPE b AS (d d); CREATE TABLE p (b b[]); INSERT INTO p VALUES (ARRAY[ROW(ARRAY[ROW(1)::a])::b]) | SELECT b FROM p | ALTER TYPE a ADD ATTRIBUTE y int
          CREATE TYPE a AS (m mood[]); CREATE TABLE p AS SELECT ROW('{sad}')::a | SELECT * FROM p | ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'
          CREATE TYPE moods AS RANGE (subtype = mood); CREATE TABLE p AS SELECT '{[sad,glad]}'::moods_multirange r | SELECT r FROM p | ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'
          CREATE FUNCTION f(s text) RETURNS text LANGUAGE plpgsql AS 'DECLARE m mood := s; BEGIN RETURN s; END' | SELECT f('sad') FROM t | ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'
          | SELECT enum_range(NULL::mood) FROM t | ALTER TYPE mood ADD VALUE 'calm'
          CREATE TABLE p AS SELECT 'sad'::mood m | SELECT to_json(m) FROM p | CREATE FUNCTION j(mood) RETURNS json LANGUAGE sql AS 'SELECT to_json(1)'; CREATE CAST (mood AS json) WITH FUNCTION j
          CREATE TABLE p AS SELECT 'sad'::mood m; CREATE FUNCTION j(mood) RETURNS json LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'; CREATE CAST (mood AS json) WITH FUNCTION j | SELECT to_json(m) FROM p | CREATE OR REPLACE FUNCTION j(mood) RETURNS json LANGUAGE plpgsql AS 'BEGIN RETURN 2; END'
          CREATE DOMAIN d AS int | SELECT v::d FROM t | ALTER DOMAIN d ADD CHECK (VALUE < 5)
          CREATE TEXT SEARCH CONFIGURATION c (COPY = english) | SELECT to_tsvector('c', 'cats') FROM t | ALTER TEXT SEARCH CONFIGURATION c ALTER MAPPING FOR asciiword WITH simple
          CREATE TEXT SEARCH CONFIGURATION c (COPY = english); CREATE TABLE p AS SELECT 'c'::regconfig c | SELECT c FROM p | ALTER TEXT SEARCH CONFIGURATION c RENAME TO d
          CREATE TEXT SEARCH DICTIONARY d (TEMPLATE = simple); CREATE TEXT SEARCH CONFIGURATION c (COPY = english); ALTER TEXT SEARCH CONFIGURATION c ALTER MAPPING FOR asciiword WITH d | SELECT to_tsvector('c', 'the cat') FROM t | ALTER TEXT SEARCH DICTIONARY d (stopwords = english)
          CREATE TABLE p () | SELECT 'p'::regclass::text FROM t | ALTER TABLE p RENAME TO q
          CREATE TABLE kid () INHERITS (t); INSERT INTO kid VALUES (2, 2) | SELECT tableoid::regclass FROM t WHERE id = 2 | ALTER TABLE kid RENAME TO child
          CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = 0) | SELECT total(v) FROM t | CREATE OR REPLACE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = 1)
          CREATE TYPE span AS RANGE (subtype = int); CREATE TABLE p AS SELECT span(1, 2) s; CREATE FUNCTION j(span) RETURNS json LANGUAGE sql AS 'SELECT to_json(1)'; CREATE CAST (span AS json) WITH FUNCTION j | SELECT to_json(s) FROM p | CREATE OR REPLACE FUNCTION j(span) RETURNS json LANGUAGE sql AS 'SELECT to_json(2)'
          """)
  void whatAValueTakesFromTheCatalogShows(String setUp, String sql, String ddl)
      throws SQLException {
    assertShows(setUp, sql, ddl);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          CREATE SCHEMA postgres | SELECT v FROM t | CREATE VIEW postgres.t AS SELECT 11 v
          CREATE SCHEMA lib; CREATE TABLE lib.t AS SELECT 11 v | SELECT v FROM t | ALTER SCHEMA lib RENAME TO postgres
          CREATE SCHEMA lib; CREATE TABLE lib.t AS SELECT 11 v | SELECT v FROM lib.t | ALTER SCHEMA lib RENAME TO postgres
          CREATE SCHEMA postgres | SELECT g(v) FROM t | CREATE FUNCTION postgres.g(int) RETURNS int LANGUAGE sql AS 'SELECT 0'
          CREATE SCHEMA postgres | SELECT '1'::text, NULL::mood IS NULL, enum_first(NULL::mood) FROM t | CREATE TYPE postgres.mood AS ENUM ('other')
          | SELECT g(v::smallint) FROM t | CREATE FUNCTION g(smallint) RETURNS int LANGUAGE sql AS 'SELECT 0'
          | SELECT g(v) FROM t | CREATE FUNCTION g(int, int DEFAULT 0) RETURNS int LANGUAGE sql AS 'SELECT 0'
          | SELECT lower(v::varchar) FROM t | CREATE FUNCTION lower(varchar) RETURNS text LANGUAGE sql AS 'SELECT 0::text'
          | SELECT v = 10.0 FROM t | CREATE FUNCTION no(int, numeric) RETURNS bool LANGUAGE sql AS 'SELECT false'; CREATE OPERATOR = (leftarg = int, rightarg = numeric, function = no)
          | SELECT current_schema FROM t | CREATE SCHEMA postgres
          | SELECT * FROM t | ALTER TABLE t ADD w int
          | SELECT /* all */t.*/**/FROM t | ALTER TABLE t ADD w int
          | TABLE t | ALTER TABLE t ADD w int
          | SELECT t::text FROM t | ALTER TABLE t ADD w int
          CREATE FUNCTION f() RETURNS TABLE (j json) LANGUAGE sql STABLE AS 'SELECT to_json(s) FROM (SELECT * FROM t) s' | SELECT j FROM f() | ALTER TABLE t ADD w int
          CREATE TABLE p AS SELECT 1 id, 2 w | SELECT count(*) FROM t NATURAL JOIN p | ALTER TABLE t ADD w int
          CREATE TABLE p AS SELECT 1 w | SELECT (SELECT W FROM t) FROM p | ALTER TABLE t ADD w int
          CREATE TABLE p AS SELECT 1 w | SELECT w FROM t, p | ALTER TABLE t ADD w int
          CREATE FUNCTION f(w int) RETURNS int LANGUAGE sql AS 'SELECT w FROM t' | SELECT f(1) | ALTER TABLE t ADD w int
          | SELECT v FROM t | ALTER TABLE t DROP v; ALTER TABLE t ADD v int
          | SELECT v FROM t | ALTER TABLE t RENAME v TO w
          ALTER TABLE t ADD w int DEFAULT 7 | SELECT b FROM t x (a, b) | ALTER TABLE t DROP id
          CREATE TABLE p AS SELECT 5 w | SELECT c FROM (t CROSS JOIN p) j (a, b, c) | ALTER TABLE t ADD z int
          CREATE TABLE p AS SELECT 1 w | SELECT p.w AS x FROM t, p ORDER BY w | ALTER TABLE t ADD w int
          CREATE TABLE p AS SELECT 1 w | SELECT DISTINCT ON (w) p.w AS x FROM t, p | ALTER TABLE t ADD w int
          | SELECT DISTINCT* FROM t | ALTER TABLE t ADD w int
          | SELECT text(v) FROM t | CREATE FUNCTION text(int) RETURNS int LANGUAGE sql AS 'SELECT 0'
          CREATE FUNCTION f(numeric) RETURNS int LANGUAGE sql AS 'SELECT 2' | SELECT f('1') FROM t | CREATE TYPE one AS ENUM ('1'); CREATE FUNCTION f(one) RETURNS int LANGUAGE sql AS 'SELECT 1'
          CREATE FUNCTION f(numeric) RETURNS int LANGUAGE sql AS 'SELECT 2' | SELECT f(v) FROM t | CREATE TYPE ten AS ENUM ('10'); CREATE FUNCTION f(ten) RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE CAST (int AS ten) WITH INOUT AS IMPLICIT
          CREATE DOMAIN d AS mood; CREATE FUNCTION f(d[]) RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE FUNCTION f(numeric[]) RETURNS int LANGUAGE sql AS 'SELECT 2' | SELECT f(ARRAY[v]) FROM t | CREATE CAST (int AS mood) WITH INOUT AS IMPLICIT
          """)
  void aNameThatComesToMeanSomethingElseShows(String setUp, String sql, String ddl)
      throws SQLException {
    assertShows(setUp, sql, ddl);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          CREATE TABLE p (id int UNIQUE); INSERT INTO p VALUES (1) | SELECT v FROM t LEFT JOIN p ON p.id = t.id | ALTER TABLE p DROP CONSTRAINT p_id_key; INSERT INTO p VALUES (1)
          CREATE TABLE kid (CHECK (id > 5)) INHERITS (t) | SELECT sum(v) FROM t WHERE id = 1 | ALTER TABLE kid DROP CONSTRAINT kid_id_check; INSERT INTO kid VALUES (1, 1)
          ALTER TABLE t ALTER v SET NOT NULL | SELECT id FROM t WHERE v IS NOT NULL | ALTER TABLE t ALTER v DROP NOT NULL; UPDATE t SET v = NULL
          ALTER TABLE t ALTER v SET NOT NULL | SELECT id FROM t WHERE v IS NULL | ALTER TABLE t ALTER v DROP NOT NULL; UPDATE t SET v = NULL
          | SELECT v FROM t GROUP BY id | ALTER TABLE t DROP CONSTRAINT t_pkey
          CREATE TABLE kid (LIKE t); INSERT INTO kid VALUES (2, 2) | SELECT sum(v) FROM t | ALTER TABLE kid INHERIT t
          CREATE TABLE p (id int UNIQUE); INSERT INTO p VALUES (1); CREATE UNIQUE INDEX ON p (id) WHERE id > 1 | SELECT v FROM t LEFT JOIN p ON p.id = t.id | ALTER TABLE p DROP CONSTRAINT p_id_key; INSERT INTO p VALUES (1)
          """)
  void aConstraintThatThePlanReliedOnShows(String setUp, String sql, String ddl)
      throws SQLException {
    assertShows(setUp, sql, ddl);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          CREATE TABLE p AS SELECT 1 w | WITH unused AS (SELECT w FROM p) SELECT v FROM t | DROP TABLE p
          CREATE TABLE p AS SELECT 1 w | SELECT v FROM t WHERE true OR v IN (SELECT w FROM p) | ALTER TABLE p DROP w
          CREATE VIEW w AS SELECT 1 id | SELECT v FROM t LEFT JOIN (SELECT DISTINCT id FROM w) s USING (id) | DROP VIEW w
          CREATE DOMAIN d AS int; CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT $1::d' | SELECT f(v) FROM t | ALTER DOMAIN d ADD CHECK (VALUE < 5)
          CREATE DOMAIN d AS int; CREATE FUNCTION f(int) RETURNS int RETURN $1::d | SELECT f(v) FROM t | ALTER DOMAIN d ADD CHECK (VALUE < 5)
          CREATE TYPE pair AS (a int, b int); CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT (CAST(ROW($1, 0) AS public.pair)).a' | SELECT f(v) FROM t | ALTER TYPE pair RENAME ATTRIBUTE a TO c; ALTER TYPE pair RENAME ATTRIBUTE b TO a
          CREATE OPERATOR @@@ (rightarg = int, function = g); CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT @@@ $1' | SELECT f(v) FROM t | DROP OPERATOR @@@ (NONE, int); CREATE OPERATOR @@@ (rightarg = int, function = int4um)
          CREATE TABLE p (); CREATE FUNCTION f() RETURNS bigint LANGUAGE sql STABLE AS $$SELECT 'p'::regclass::oid::bigint$$ | SELECT f() FROM t | DROP TABLE p; CREATE TABLE p ()
          CREATE TYPE tone AS ENUM ('low', 'high'); CREATE FUNCTION c(mood) RETURNS tone LANGUAGE sql AS $$SELECT 'low'::tone$$; CREATE CAST (mood AS tone) WITH FUNCTION c AS IMPLICIT | SELECT 'low'::tone FROM t UNION ALL SELECT 'sad'::mood | CREATE OR REPLACE FUNCTION c(mood) RETURNS tone LANGUAGE sql AS $$SELECT 'high'::tone$$
          CREATE TABLE p (k int) PARTITION BY LIST (k) | SELECT count(*) FROM p WHERE k = 2 | CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2); INSERT INTO p VALUES (2)
          """)
  void whatLeavesNoTraceInThePlanShows(String setUp, String sql, String ddl) throws SQLException {
    assertShows(setUp, sql, ddl);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT JSON_VALUE(to_jsonb('calm'::text), '$' RETURNING mood) FROM t",
        "SELECT JSON_QUERY(jsonb_build_array('calm'), '$' RETURNING mood[]) FROM t",
        "SELECT m FROM t, JSON_TABLE(to_jsonb('calm'::text), '$' COLUMNS (m mood PATH '$'))"
      })
  void aLabelThatWasTakenForNullShows(String sql) throws SQLException {
    assumeTrue(app.database.majorVersion() >= 17, "these functions are in PostgreSQL 17 and later");
    assertShows("", sql, "ALTER TYPE mood ADD VALUE 'calm'");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          'g'::regproc | SELECT x FROM p
          ARRAY['t'::regclass] | SELECT x FROM p
          't'::regclass | SELECT to_json(p) FROM p
          't'::regclass::oid | SELECT x::regclass FROM p
          """)
  void aValueThatCouldNameAnyObjectIsNotCached(String value, String sql) throws SQLException {
    startWith("CREATE TABLE p AS SELECT " + value + " x");
    app.probe(sql).isUncacheable("looks up a name");
  }

  @Test
  void aPlanThatASessionKeepsFollowsWhatItsTypesComeToHold() throws SQLException {
    startWith("CREATE TYPE a AS (x int); CREATE TABLE p AS SELECT ROW(1)::a a, 0 n");
    try (Connection connection = app.source.getConnection()) {
      Probe value = app.probe(() -> Sql.query(connection, "SELECT a FROM p"));
      for (int i = 2; i < 10; i++) {
        app.outside("UPDATE p SET a.x = " + i);
        assertThat(value.call()).isEqualTo("(" + i + ")");
      }
      app.outside("ALTER TYPE a ADD ATTRIBUTE m mood; UPDATE p SET a.m = 'sad'");
      Polls.soon().untilAsserted(() -> value.hits("(9,sad)"));
      app.outside("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'");
      assertThat(value.call()).isEqualTo("(9,blue)");
    }
  }

  @Test
  void eachStatementOfATransactionDependsOnTheExpressionsThatItRan() throws SQLException {
    startWith("CREATE FUNCTION f(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN g($1); END'");
    Probe second = app.probe("SELECT f(v) FROM t");
    Probe third = app.probe("SELECT v FROM t");
    try (Connection connection = app.readOnly()) {
      app.probe("SELECT f(id) FROM t").misses("1");
      second.misses("10");
      third.misses("10");
      connection.commit();
    }
    app.outside("CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE sql AS 'SELECT 0'");
    second.misses("0");
    third.hits("10");
  }
}
