package dev.txcache.compatibility.tenants;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.util.List;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;

/** Hibernate's own multi-tenancy needs no declaration. */
class HibernateTenantTest {
  private static final ThreadLocal<String> TENANT = ThreadLocal.withInitial(() -> "a");

  @EnableAutoConfiguration
  @EnableCaching
  static class Application {}

  public static class Resolver implements CurrentTenantIdentifierResolver<String> {
    @Override
    public String resolveCurrentTenantIdentifier() {
      return TENANT.get();
    }

    @Override
    public boolean validateExistingCurrentSessions() {
      return false;
    }
  }

  @Test
  void eachTenantHasItsOwnEntries() {
    try (Database database = Cluster.shared().newDatabase();
        ConfigurableApplicationContext context =
            Apps.start(
                database,
                List.of(Application.class),
                "spring.jpa.properties.hibernate.tenant_identifier_resolver="
                    + Resolver.class.getName())) {
      database.execute(
          "CREATE TABLE note (id int, tenant text)",
          "INSERT INTO note VALUES (1, 'a'), (2, 'b'), (3, 'b')");
      Notes notes = context.getBean(Notes.class);
      assertThat(Apps.loaded(notes::countBy)).isOne();
      TENANT.set("b");
      Apps.inView(context, session -> assertThat(Apps.loaded(notes::countBy)).isEqualTo(2));

      database.execute("DELETE FROM note WHERE id = 3");
      Apps.inView(
          context,
          session -> {
            long count =
                assertInvalidated(
                    () -> Apps.transaction(context, true).execute(status -> notes.countBy()));
            assertThat(count).isOne();
          });
      TENANT.set("a");
      assertThat(assertHit(notes::countBy)).isOne();
    } finally {
      TENANT.remove();
    }
  }
}
