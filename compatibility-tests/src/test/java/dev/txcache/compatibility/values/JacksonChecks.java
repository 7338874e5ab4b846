package dev.txcache.compatibility.values;

import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

/** A subclass declares, for its version of Jackson, a module that knows {@link Flags}. */
public abstract class JacksonChecks {
  @Test
  public void aTypeThatNeedsTheApplicationsModuleIsCached() {
    try (Database database = Cluster.shared().newDatabase();
        ConfigurableApplicationContext context =
            Apps.start(database, List.of(Store.class, getClass()))) {
      database.execute("CREATE TABLE t AS SELECT 'old' v");
      Callable<List<Flags>> flags =
          () -> context.getBean(Store.class).read("flags", text -> List.of(new Flags(text)));
      assertThat(Apps.loaded(flags)).containsExactly(new Flags("old"));
      database.execute("UPDATE t SET v = 'new'");
      assertThat(assertInvalidated(flags)).containsExactly(new Flags("new"));
    }
  }
}
