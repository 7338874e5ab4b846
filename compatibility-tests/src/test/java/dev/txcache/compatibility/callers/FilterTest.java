package dev.txcache.compatibility.callers;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.TenantScope;
import dev.txcache.TxCache;
import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import jakarta.persistence.EntityManager;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import org.aspectj.lang.annotation.Aspect;
import org.aspectj.lang.annotation.Before;
import org.hibernate.Session;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.annotation.Transactional;

/** Hibernate's filters keep callers apart, wherever they are enabled. */
class FilterTest {
  /** Who enables the filter for the owner. */
  enum Enabler {
    FACTORY,
    TRANSACTION_MANAGER,
    METHOD
  }

  private static final Map<String, Long> COUNTS = Map.of("a", 1L, "b", 2L, "c", 4L);
  private static final Database DATABASE = Cluster.shared().newDatabase();
  private static ConfigurableApplicationContext context;
  private static Enabler enabler;
  private static String owner;
  private static boolean declaresTenant;

  private final Invoices invoices = context.getBean(Invoices.class);
  private final Reports reports = context.getBean(Reports.class);

  @EnableAutoConfiguration
  @EnableCaching
  @Import(Reports.class)
  static class Application {
    @Bean
    TenantScope tenantScope() {
      return () -> declaresTenant ? Map.of("owner", owner) : Map.of();
    }
  }

  @Transactional(readOnly = true)
  static class Reports {
    private final Invoices invoices;
    private final EntityManager jpa;

    Reports(Invoices invoices, EntityManager jpa) {
      this.invoices = invoices;
      this.jpa = jpa;
    }

    @Cacheable("reports")
    public long total() {
      return invoices.count();
    }

    @Cacheable("reports")
    public long totalOfACachedCall() {
      enable(Enabler.METHOD, jpa);
      try {
        return invoices.countBy();
      } finally {
        jpa.unwrap(Session.class).disableFilter("ofOwners");
      }
    }
  }

  @Aspect
  record OwnerAspect(EntityManager jpa) {
    @Before("execution(* total())")
    void beforeReport() {
      if (owner != null) {
        jpa.unwrap(Session.class).enableFilter("ofOwners").setParameter("owners", owner);
      }
    }
  }

  private static void enable(Enabler by, EntityManager session) {
    if (enabler == by && owner != null) {
      session
          .unwrap(Session.class)
          .enableFilter("ofOwners")
          .setParameterList("owners", List.of(owner));
    }
  }

  @BeforeAll
  static void start() {
    context = Apps.start(DATABASE, List.of(Application.class));
    context
        .getBean(AbstractEntityManagerFactoryBean.class)
        .setEntityManagerInitializer(session -> enable(Enabler.FACTORY, session));
    context
        .getBean(JpaTransactionManager.class)
        .setEntityManagerInitializer(session -> enable(Enabler.TRANSACTION_MANAGER, session));
  }

  @AfterAll
  static void stop() {
    context.close();
    DATABASE.close();
  }

  @BeforeEach
  void load() {
    DATABASE.execute(Invoice.SCHEMA);
    enabler = null;
    owner = null;
    declaresTenant = false;
    Invoice.FLOOR.remove();
  }

  private static long inView(ConfigurableApplicationContext app, Callable<Long> call) {
    AtomicLong result = new AtomicLong();
    Apps.inView(
        app,
        session -> {
          try {
            result.set(call.call());
          } catch (Exception e) {
            throw new AssertionError(e);
          }
        });
    return result.get();
  }

  /** A caller with no filter comes first, since its entry would show the most. */
  private static void assertEachOwnerHitsItsOwnEntry(Callable<Long> count) {
    DATABASE.execute(Invoice.SCHEMA);
    owner = null;
    assertThat(Apps.loaded(count)).isEqualTo(7);
    for (String each : List.of("a", "b")) {
      owner = each;
      assertThat(Apps.loaded(count)).isEqualTo(COUNTS.get(each));
    }
    owner = "a";
    assertThat(assertHit(count)).isOne();
    DATABASE.execute("INSERT INTO invoice VALUES (8, 'a')");
    assertThat(assertInvalidated(count)).isEqualTo(2);
  }

  @Test
  void aFilterThatTheFactoryEnablesIsInTheKey() {
    enabler = Enabler.FACTORY;
    assertEachOwnerHitsItsOwnEntry(invoices::countBy);
    assertEachOwnerHitsItsOwnEntry(reports::total);
    assertEachOwnerHitsItsOwnEntry(() -> inView(context, reports::total));
  }

  @Test
  void aFilterThatTheTransactionManagerEnablesIsInTheKey() {
    enabler = Enabler.TRANSACTION_MANAGER;
    assertEachOwnerHitsItsOwnEntry(reports::total);
    assertEachOwnerHitsItsOwnEntry(
        () -> Apps.transaction(context, true).execute(status -> invoices.countBy()));
    owner = "c";
    assertThat(Apps.loaded(invoices::countBy)).as("no transaction, so no filter").isEqualTo(8);
  }

  @Test
  void aResolvedParameterIsInTheKey() {
    for (int floor : new int[] {0, 3}) {
      Invoice.FLOOR.set(() -> floor);
      assertThat(Apps.loaded(invoices::countBy)).isEqualTo(7 - floor);
      assertThat(inView(context, () -> assertHit(invoices::countBy))).isEqualTo(7 - floor);
    }
    Apps.inView(
        context,
        session -> {
          session.unwrap(Session.class).disableFilter("aboveFloor");
          assertThat(Apps.loaded(invoices::countBy)).isEqualTo(7);
        });
  }

  @Test
  void aFilterThatIsEnabledInsideTheCallKeepsItFromTheCache() {
    enabler = Enabler.METHOD;
    for (String each : List.of("a", "b", "a", "b")) {
      owner = each;
      assertThat(reports.totalOfACachedCall()).isEqualTo(COUNTS.get(each));
      assertThat(inView(context, reports::totalOfACachedCall)).isEqualTo(COUNTS.get(each));
    }
    owner = null;
    assertThat(reports.totalOfACachedCall()).isEqualTo(7);
    owner = "c";
    assertThat(reports.totalOfACachedCall()).isEqualTo(4);
    assertThat(context.getBean(TxCache.class).statistics().uncacheable().toString())
        .contains("ofOwners", "TenantScope");

    declaresTenant = true;
    for (String each : List.of("a", "b")) {
      owner = each;
      assertThat(Apps.loaded(reports::totalOfACachedCall)).isEqualTo(COUNTS.get(each));
    }
  }

  @Test
  void anAspectInsideTheCacheAdviceKeepsCallersApart() {
    try (ConfigurableApplicationContext app =
        Apps.start(DATABASE, List.of(Application.class, OwnerAspect.class))) {
      Reports advised = app.getBean(Reports.class);
      assertThat(advised.total()).isEqualTo(7);
      for (String each : List.of("a", "b", "a", "b")) {
        owner = each;
        assertThat(advised.total()).isEqualTo(COUNTS.get(each));
        Apps.inView(
            app,
            session -> {
              assertThat(advised.total()).isEqualTo(COUNTS.get(each));
              assertThat(app.getBean(Invoices.class).count())
                  .as("the filter stays on")
                  .isEqualTo(COUNTS.get(each));
            });
      }

      // Where it is on before the call, it is in the key.
      owner = "c";
      Apps.inView(
          app,
          session -> {
            app.getBean(OwnerAspect.class).beforeReport();
            assertThat(Apps.loaded(advised::total)).isEqualTo(4);
          });
    }
  }
}
