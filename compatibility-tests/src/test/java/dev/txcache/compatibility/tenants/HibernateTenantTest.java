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
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;

/** Hibernate's own multi-tenancy needs no declaration. */
class HibernateTenantTest {
  private static final ThreadLocal<String> TENANT = ThreadLocal.withInitial(() -> "a");

  @EnableAutoConfiguration
  @EnableCaching
  static class Application {}

  public static class Resolver implements CurrentTenantIdentifierResolver<String> {
    @Override
    public String resolveCurrentTenantIdentifier() {
      Authentication user = SecurityContextHolder.getContext().getAuthentication();
      return user == null ? TENANT.get() : user.getName().substring(0, 1);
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

      // The users of one tenant share entries, though the resolver reads who they are.
      database.execute("INSERT INTO note VALUES (4, 'c')");
      SecurityContextHolder.getContext()
          .setAuthentication(new TestingAuthenticationToken("cy", ""));
      Apps.inView(context, session -> assertThat(Apps.loaded(notes::countBy)).isOne());
      SecurityContextHolder.getContext()
          .setAuthentication(new TestingAuthenticationToken("cat", ""));
      Apps.inView(context, session -> assertThat(assertHit(notes::countBy)).isOne());
    } finally {
      SecurityContextHolder.clearContext();
      TENANT.remove();
    }
  }
}
