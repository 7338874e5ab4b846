package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.txcache.testing.App;
import dev.txcache.testing.Database;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Inputs other than tables: the clock under a maximum age, and settings under a declared tenant.
 */
class HiddenInputTest {
  private static final Duration LONG = Duration.ofHours(1);

  @RegisterExtension
  final App app =
      App.with(
          "CREATE TABLE offer (name text, tenant text, ends_at timestamptz DEFAULT 'infinity')",
          "INSERT INTO offer VALUES ('a1', 'a'), ('b1', 'b')");

  private final AtomicInteger runs = new AtomicInteger();

  private SqlFunction<Integer, String> counted(Duration maxAge, String sql) {
    return app.cache.function(
        "counted", maxAge, key -> runs.incrementAndGet() + ":" + Sql.query(app.source, sql));
  }

  @Test
  void stalenessDoesNotExcuseTheClockAndAMaximumAgeDoes() throws SQLException {
    String sql = "SELECT count(*) FROM offer WHERE ends_at > now() AND random() < 2";
    Freshness.staleness(LONG)
        .get(
            () -> {
              app.probe(sql).isUncacheable("now()");
              return null;
            });

    SqlFunction<Integer, String> open = counted(LONG, sql);
    assertThat(open.apply(0)).isEqualTo("1:2").isEqualTo(open.apply(0));
    app.outside("DELETE FROM offer WHERE tenant = 'a'");
    assertThat(open.apply(0)).isEqualTo("2:1").isEqualTo(open.apply(0));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(*) FROM pg_class",
        "SELECT current_setting('app.user', true)",
        "SELECT nextval('s')"
      })
  void aMaximumAgeExcusesNothingElse(String sql) throws SQLException {
    app.database.execute("CREATE SEQUENCE s");
    SqlFunction<Integer, String> function = counted(LONG, sql);
    assertThat(function.apply(0)).isNotEqualTo(function.apply(0));
  }

  @Test
  void aMaximumAgeEndsAResultAndThoseAroundIt() throws SQLException {
    SqlFunction<Integer, String> service =
        app.cache.function("service", Duration.ofMillis(700), key -> "" + runs.incrementAndGet());
    Probe outer =
        app.probe(() -> service.apply(0) + Sql.query(app.source, "SELECT min(name) FROM offer"));
    await()
        .untilAsserted(() -> assertThat(TxCacheAssertions.assertHit(outer::call)).endsWith("a1"));
    String first = outer.call();
    await().until(() -> !outer.call().equals(first));
    await().untilAsserted(() -> TxCacheAssertions.assertHit(() -> service.apply(0)));
  }

  @Test
  void rowSecurityOnASettingIsCachedOnceItIsDeclared() throws SQLException {
    app.database.execute(
        "CREATE ROLE tenant_app LOGIN PASSWORD 'tenant_app'",
        "GRANT SELECT ON offer TO tenant_app",
        "GRANT EXECUTE ON FUNCTION txcache.feed TO tenant_app",
        "ALTER TABLE offer ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY own ON offer USING (tenant = current_setting('app.tenant'))");
    AtomicReference<String> declared = new AtomicReference<>("a");
    AtomicReference<String> actual = new AtomicReference<>("a");
    Function<App, Probe> names =
        on ->
            on.probe(
                () -> {
                  try (Connection connection = on.readOnly()) {
                    Sql.query(connection, "SELECT set_config('app.tenant', ?, true)", actual.get());
                    return Sql.query(connection, "SELECT name FROM offer ORDER BY 1");
                  }
                });
    Database asTenant = app.database.as("tenant_app");
    try (App undeclared = new App(asTenant)) {
      names.apply(undeclared).misses("a1").misses("a1");
    }

    TenantScope scope = () -> Map.of("app.tenant", declared.get());
    try (App tenants =
        new App(asTenant, pool -> {}, TxCacheOptions.defaults().withTenantScope(scope))) {
      Probe probe = names.apply(tenants).loads("a1");
      declared.set("b");
      probe.isUncacheable("not the declared one");
      actual.set("b");
      probe.loads("b1");

      app.database.execute("UPDATE offer SET tenant = 'b'");
      App.NOW.get(() -> probe.loads("a1;b1"));
      declared.set(null);
      probe.isUncacheable("tenant");
    }
  }
}
