package dev.txcache.failover.spring;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.RequestConflictException;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults;
import dev.txcache.failover.testing.Faults.Step;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.PersistenceContext;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionPhase;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A Boot application with TxCache, which writes site "a" by JPA and site "b" by JdbcClient. */
class ExactlyOnceTest {
  record Receipt(String buyer, int sold) {}

  @EnableAutoConfiguration
  @EnableCaching
  static class Application {
    @Bean
    JdbcClient ledger(@Qualifier("second") DataSource second) {
      return JdbcClient.create(second);
    }
  }

  /** It starts much sooner, without JPA and the cache. */
  @ImportAutoConfiguration(FailoverAutoConfiguration.class)
  static class BareApplication {}

  static class Sales {
    static final List<String> HEARD = new CopyOnWriteArrayList<>();

    @PersistenceContext EntityManager entities;

    @Transactional
    public int sell(String buyer) {
      Sale sale = entities.find(Sale.class, 1);
      sale.buyer = buyer;
      return ++sale.sold;
    }

    @Transactional
    public void fail() {
      throw new IllegalStateException("sold out");
    }

    @Cacheable("buyer")
    @Transactional(readOnly = true)
    public String buyer() {
      return entities.find(Sale.class, 1).buyer;
    }

    @TransactionalEventListener
    public void committed(Receipt receipt) {
      HEARD.add("committed " + receipt.buyer);
    }

    @TransactionalEventListener(phase = TransactionPhase.AFTER_ROLLBACK)
    public void rolledBack(Receipt receipt) {
      HEARD.add("rolled back " + receipt.buyer);
    }
  }

  static class Till {
    private final Sales sales;
    private final JdbcClient ledger;
    private final ApplicationEventPublisher events;
    private final String node;

    Till(
        Sales sales, JdbcClient ledger, ApplicationEventPublisher events, Environment environment) {
      this.sales = sales;
      this.ledger = ledger;
      this.events = events;
      this.node = environment.getProperty("node");
    }

    @ExactlyOnce(id = "#id")
    @Transactional
    public List<Receipt> buy(String how, UUID id) throws IOException {
      Receipt receipt = new Receipt(node, sales.sell(node));
      ledger.sql("INSERT INTO ledger VALUES (?, ?)").params(how, node).update();
      events.publishEvent(receipt);
      if (how.equals("checked")) {
        throw new IOException("no paper");
      } else if (how.equals("swallowed")) {
        var unused = catchThrowable(sales::fail);
      }
      return List.of(receipt);
    }

    @ExactlyOnce(sites = "b", isolation = Isolation.REPEATABLE_READ)
    public String isolation(long id) {
      return ledger.sql("SHOW transaction_isolation").query(String.class).single();
    }

    @ExactlyOnce
    public void sellQuietly(String id) {
      sales.buyer();
      sales.sell(node);
    }

    @ExactlyOnce
    public void startOver(String id) {
      ledger.sql("ROLLBACK; INSERT INTO ledger VALUES ('outside')").update();
    }
  }

  abstract static class Counter {
    @ExactlyOnce
    public String serve(String id, int amount) {
      return "int";
    }

    @ExactlyOnce
    public String serve(String id, long amount) {
      return "long";
    }
  }

  static class Deposits extends Counter {}

  static class Withdrawals extends Counter {}

  static class Misspelt {
    @ExactlyOnce(sites = "c")
    public void run(String id) {}
  }

  static class Deferred {
    @ExactlyOnce
    public CompletableFuture<String> run(String id) {
      return CompletableFuture.completedFuture(id);
    }
  }

  private static final String[] SITES = {
    "txcache.failover.sites.a=first", "txcache.failover.sites.b=second"
  };
  private final UUID id = Request.newId();

  private static Shop shop(Strategy strategy) {
    Sales.HEARD.clear();
    Shop shop = new Shop(strategy);
    shop.a.execute(
        "CREATE TABLE sale (item int PRIMARY KEY, sold int, buyer text, version int)",
        "INSERT INTO sale VALUES (1, 0, 'nobody', 0)");
    return shop;
  }

  private static ConfigurableApplicationContext start(
      Shop shop, String node, Faults.Hook hook, Class<?> service, String... properties) {
    return (service == Till.class
            ? new SpringApplicationBuilder(Application.class, Sales.class, service)
            : new SpringApplicationBuilder(BareApplication.class, service))
        .initializers(
            (GenericApplicationContext context) -> {
              context.registerBean(
                  "first",
                  DataSource.class,
                  () -> shop.a.pool(3),
                  definition -> definition.setPrimary(true));
              context.registerBean(
                  "second",
                  DataSource.class,
                  () ->
                      hook == null
                          ? shop.b.pool(3)
                          : Faults.around(Servers.unpooled(shop.b.url()), "b", hook));
            })
        .properties("node=" + node, "txcache.failover.take-over-after=50ms")
        .properties(properties)
        .run();
  }

  static Stream<?> hangs() {
    return Servers.strategiesWith(Step.BEFORE_VOTE, Step.AFTER_VOTE);
  }

  @ParameterizedTest
  @MethodSource("hangs")
  void anotherNodeFinishesAHungMethodAndOnlyTheWinnerShowsInACache(Strategy strategy, Step at)
      throws IOException {
    String winner = at == Step.BEFORE_VOTE ? "two" : "one";
    CountDownLatch hangs = new CountDownLatch(1);
    CountDownLatch release = new CountDownLatch(1);
    Faults.Hook hang =
        (step, site, connection) -> {
          if (step == at) {
            hangs.countDown();
            release.await();
          }
        };
    try (Shop shop = shop(strategy);
        ConfigurableApplicationContext one = start(shop, "one", hang, Till.class, SITES);
        ConfigurableApplicationContext two = start(shop, "two", null, Till.class, SITES)) {
      Sales sales = two.getBean(Sales.class);
      assertThat(assertMiss(sales::buyer)).isEqualTo("nobody");
      CompletableFuture<List<Receipt>> original =
          Shop.inBackground(() -> one.getBean(Till.class).buy("plain", id));
      soon().until(() -> hangs.getCount() == 0 || original.isDone());
      assertThat(sales.buyer()).isEqualTo("nobody");

      assertThat(two.getBean(Till.class).buy("plain", id)).containsExactly(new Receipt(winner, 1));
      assertThat(assertMiss(sales::buyer)).isEqualTo(winner);
      assertThat(assertHit(sales::buyer)).isEqualTo(winner);
      release.countDown();
      assertThat(original.join()).containsExactly(new Receipt(winner, 1));
      assertThat(one.getBean(Sales.class).buyer()).isEqualTo(winner);

      assertThat(shop.a.query("TABLE sale")).isEqualTo("1,1," + winner + ",1");
      assertThat(shop.b.query("TABLE ledger")).isEqualTo("plain," + winner);
      assertThat(Sales.HEARD)
          .containsExactlyElementsOf(
              winner.equals("one")
                  ? List.of("committed one")
                  : List.of("committed two", "rolled back one"));
    }
  }

  @EachStrategy
  void aMethodIsOneTransactionOverItsSites(Strategy strategy) throws IOException {
    try (Shop shop = shop(strategy);
        ConfigurableApplicationContext context = start(shop, "one", null, Till.class, SITES)) {
      Till till = context.getBean(Till.class);
      shop.b.execute(
          "ALTER TABLE ledger ADD UNIQUE (request) INITIALLY DEFERRED",
          "INSERT INTO ledger VALUES ('taken')");
      assertThatThrownBy(() -> till.buy("checked", id)).isInstanceOf(IOException.class);
      assertThatThrownBy(() -> till.buy("swallowed", id))
          .isInstanceOf(UnexpectedRollbackException.class);
      assertThatThrownBy(() -> till.buy("taken", id))
          .isInstanceOf(DataIntegrityViolationException.class);
      assertThatThrownBy(() -> till.buy("plain", null)).hasMessageContaining("#id is null");
      assertThatThrownBy(
              () ->
                  context
                      .getBean(TransactionTemplate.class)
                      .executeWithoutResult(status -> till.sellQuietly("x")))
          .hasMessageContaining("inside a transaction");
      assertThat(Sales.HEARD)
          .containsExactly("rolled back one", "rolled back one", "rolled back one");
      assertThat(
              shop.a.query("SELECT sold FROM sale") + shop.b.query("SELECT count(*) FROM ledger"))
          .isEqualTo("01");

      assertThat(till.buy("plain", id)).isEqualTo(till.buy("plain", id));
      assertThatThrownBy(() -> till.buy("other", id)).isInstanceOf(RequestConflictException.class);
      assertThat(till.isolation(7)).isEqualTo("repeatable read");

      EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
      try (EntityManager inView = factory.createEntityManager()) {
        EntityManagerHolder holder = new EntityManagerHolder(inView);
        TransactionSynchronizationManager.bindResource(factory, holder);
        till.sellQuietly("quiet");
        till.sellQuietly("quiet");
        assertThat(TransactionSynchronizationManager.unbindResource(factory)).isSameAs(holder);
      }
      assertThat(shop.a.query("SELECT sold FROM sale")).isEqualTo("2");
      assertThat(TransactionSynchronizationManager.getResourceMap()).isEmpty();

      MeterRegistry registry = new SimpleMeterRegistry();
      context.getBean("failoverMeters", MeterBinder.class).bindTo(registry);
      assertThat(
              Stream.of("committed", "replayed", "failed", "conflict")
                  .map(
                      outcome ->
                          registry
                              .get("txcache.failover.calls")
                              .tag("outcome", outcome)
                              .functionCounter()
                              .count()))
          .containsExactly(3.0, 2.0, 3.0, 1.0);

      assertThatThrownBy(() -> till.startOver("over")).hasMessageContaining("Return to commit");
      assertThat(shop.b.query("SELECT request FROM ledger")).doesNotContain("outside");
      // The sweeper has a pool of its own at each site, though the cache has wrapped theirs.
      soon()
          .untilAsserted(
              () ->
                  assertThat(Thread.getAllStackTraces().keySet())
                      .filteredOn(thread -> thread.getName().matches("txcache-sweeper.housekeeper"))
                      .hasSize(2));
    }
  }

  @Test
  void anotherClassOrOverloadWithTheSameIdIsAConflict() {
    try (Shop shop = shop(Strategy.STOCK);
        ConfigurableApplicationContext one = start(shop, "one", null, Deposits.class, SITES);
        ConfigurableApplicationContext two = start(shop, "two", null, Withdrawals.class, SITES)) {
      assertThat(one.getBean(Deposits.class).serve("r", 5)).isEqualTo("int");
      assertThatThrownBy(() -> one.getBean(Deposits.class).serve("r", 5L))
          .isInstanceOf(RequestConflictException.class);
      assertThatThrownBy(() -> two.getBean(Withdrawals.class).serve("r", 5))
          .isInstanceOf(RequestConflictException.class);
    }
  }

  static class OwnCoordinator {
    @Bean
    Coordinator own(@Qualifier("second") DataSource second) {
      return Coordinator.builder().site("b", second).build();
    }
  }

  @Import({OwnCoordinator.class, Deposits.class})
  static class OwnCoordinatorAndAnnotations {}

  @Test
  void anApplicationsOwnCoordinatorIsTheOnlyOne() {
    try (Shop shop = shop(Strategy.STOCK);
        ConfigurableApplicationContext context = start(shop, "one", null, OwnCoordinator.class)) {
      assertThat(context.getBeanNamesForType(Coordinator.class)).containsExactly("own");
      assertThatThrownBy(() -> start(shop, "two", null, OwnCoordinatorAndAnnotations.class))
          .hasStackTraceContaining("Remove that bean");
    }
  }

  @Test
  void aBadSetUpStopsTheStart() {
    try (Shop shop = shop(Strategy.STOCK)) {
      assertThatThrownBy(() -> start(shop, "one", null, Deposits.class))
          .hasStackTraceContaining("[first, second]. Name each");
      assertThatThrownBy(
              () -> start(shop, "one", null, Deposits.class, "txcache.failover.sites.a=third"))
          .hasStackTraceContaining("not 'third'");
      assertThatThrownBy(
              () ->
                  start(
                      shop, "one", null, Deposits.class, SITES[0], "txcache.failover.retension=1d"))
          .hasStackTraceContaining("retension");
      assertThatThrownBy(() -> start(shop, "one", null, Misspelt.class, SITES))
          .hasStackTraceContaining("Misspelt.run names the sites [c]");
      assertThatThrownBy(() -> start(shop, "one", null, Deferred.class, SITES))
          .hasStackTraceContaining("cannot return a CompletableFuture");
    }
  }
}
