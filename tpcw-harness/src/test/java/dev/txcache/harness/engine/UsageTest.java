package dev.txcache.harness.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import org.junit.jupiter.api.Test;

/** Reports put a floor under the database's CPU, so only this shows that it is read at all. */
class UsageTest {
  @Test
  void theWorkOfABackendCountsForItsServer() throws Exception {
    Database database = Cluster.shared().admin();
    ProcessHandle postmaster = Machine.postmaster(database.url()).orElseThrow();
    Usage before = Usage.of(postmaster);
    database.query("SELECT max(md5(i::text)) FROM generate_series(1, 1000000) i");
    assertThat(Usage.of(postmaster).since(before).cpuSeconds()).isPositive();
  }
}
