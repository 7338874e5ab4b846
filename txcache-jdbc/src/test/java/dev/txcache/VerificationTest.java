package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Recomputed hits, the shadow mode, and rival loads. */
class VerificationTest {
  private static final String VALUE = "SELECT v FROM t";

  @RegisterExtension final App app = App.with("CREATE TABLE t AS SELECT 0 v");

  private App verifying(double share) {
    return new App(app.database, pool -> {}, TxCacheOptions.defaults().withVerify(share));
  }

  @Test
  void aShadowRunsEveryCallAndFindsNoDifferenceUnderWrites() throws Exception {
    try (App shadow = verifying(1);
        Connection writer = app.database.connect()) {
      Probe value = shadow.probe(VALUE);
      for (int i = 0; i < 300; i++) {
        value.call();
        if (i % 3 == 0) {
          Sql.execute(writer, "UPDATE t SET v = v + 1");
        }
      }
      assertThat(value.runs()).isEqualTo(300);
      assertThat(shadow.cache.statistics().verified()).isGreaterThan(50);
      assertThat(shadow.cache.statistics().mismatches()).isZero();
    }
  }

  @Test
  void aSampleFindsAHiddenInputAndMendsTheEntry() throws SQLException {
    try (App sampled = verifying(0.1)) {
      AtomicReference<String> hidden = new AtomicReference<>("a");
      Probe value = sampled.probe(() -> hidden.get() + Sql.query(sampled.source, VALUE));
      for (int i = 0; i < 500; i++) {
        value.call();
      }
      assertThat(value.runs()).isBetween(10, 150);
      hidden.set("b");
      await().pollInterval(Duration.ofMillis(1)).until(() -> value.call().equals("b0"));
      assertThat(sampled.cache.statistics().mismatches()).isOne();
      value.misses("b0");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void twoLoadsOfOneSnapshotAreCompared(boolean differ) throws SQLException {
    AtomicReference<Probe> self = new AtomicReference<>();
    self.set(
        app.probe(
            () -> {
              try (Connection held = app.source.getConnection()) {
                String value = Sql.query(held, VALUE);
                int run = self.get().runs();
                // The same key again, while its first load is still under way.
                if (run == 1) {
                  self.get().call();
                }
                return differ ? value + run : value;
              }
            }));
    self.get().call();
    assertThat(app.cache.statistics().mismatches()).isEqualTo(differ ? 1 : 0);
  }

  @Test
  void theTestHelperTellsEachOutcome() throws SQLException {
    Probe value = app.probe(VALUE);
    assertThatThrownBy(() -> TxCacheAssertions.assertHit(value::call))
        .hasMessageContaining("probe had a compulsory miss");
    assertThat(TxCacheAssertions.assertHit(value::call)).isEqualTo("0");
    assertThatThrownBy(() -> TxCacheAssertions.assertMiss(value::call))
        .hasMessageContaining("probe hit");
    assertThatThrownBy(() -> TxCacheAssertions.assertInvalidated(app.probe(VALUE)::call))
        .hasMessageContaining("compulsory");
    assertThatThrownBy(() -> TxCacheAssertions.assertHit(() -> 1))
        .hasMessageContaining("no call reached");
    app.database.execute("UPDATE t SET v = 1");
    assertThat(TxCacheAssertions.assertInvalidated(value::call)).isEqualTo("1");
  }
}
