package dev.txcache.compatibility;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Database;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Starts the test applications. */
public final class Apps {
  private Apps() {}

  public static ConfigurableApplicationContext start(
      Database database, List<Class<?>> sources, String... properties) {
    return new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
        .properties(
            "spring.datasource.url=" + database.url(), "spring.main.web-application-type=none")
        .properties(properties)
        .run();
  }

  public static TransactionTemplate transaction(ApplicationContext context, boolean readOnly) {
    TransactionTemplate template =
        new TransactionTemplate(context.getBean(PlatformTransactionManager.class));
    template.setReadOnly(readOnly);
    return template;
  }

  /** Runs a request as open-session-in-view does. */
  public static void inView(ApplicationContext context, Consumer<EntityManager> request) {
    EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
    try (EntityManager session = factory.createEntityManager()) {
      TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(session));
      request.accept(session);
    } finally {
      TransactionSynchronizationManager.unbindResource(factory);
    }
  }

  /** Asserts a miss and then a hit, and returns the hit, which must show the same as the miss. */
  public static <T> T loaded(Callable<T> call) {
    T miss = assertMiss(call);
    T hit = assertHit(call);
    assertThat(hit).isEqualTo(miss);
    return hit;
  }
}
