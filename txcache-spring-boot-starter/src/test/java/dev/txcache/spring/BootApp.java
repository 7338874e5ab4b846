package dev.txcache.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A real Spring Boot application on a database of its own. */
final class BootApp implements AfterEachCallback, AutoCloseable {
  final Database database;

  ConfigurableApplicationContext context;
  Bank.Accounts accounts;
  Bank.Reports reports;

  BootApp() {
    this(Cluster.shared().newDatabase());
    database.execute(Bank.SCHEMA);
  }

  /** Makes another node of an application. */
  BootApp(Database database) {
    this.database = database;
  }

  void start(String... properties) {
    start(List.of(), properties);
  }

  void start(List<Class<?>> more, String... properties) {
    context =
        new SpringApplicationBuilder(more.toArray(Class<?>[]::new))
            .sources(Bank.Application.class)
            .bannerMode(Banner.Mode.OFF)
            .web(WebApplicationType.NONE)
            .properties("spring.datasource.url=" + database.url())
            .properties(properties)
            .run();
    accounts = context.getBean(Bank.Accounts.class);
    reports = context.getBean(Bank.Reports.class);
  }

  <T> T bean(Class<T> type) {
    return context.getBean(type);
  }

  TransactionTemplate transaction(boolean readOnly) {
    TransactionTemplate template = new TransactionTemplate(bean(PlatformTransactionManager.class));
    template.setReadOnly(readOnly);
    return template;
  }

  /** Waits until a call whose every run gives a new number repeats one, and returns that. */
  static int cached(IntSupplier call) {
    return await()
        .pollDelay(Duration.ZERO)
        .until(() -> List.of(call.getAsInt(), call.getAsInt()), two -> Set.copyOf(two).size() == 1)
        .get(0);
  }

  <T> void hits(Supplier<T> call, T expected) {
    expect(call, expected, true);
  }

  <T> void misses(Supplier<T> call, T expected) {
    expect(call, expected, false);
  }

  <T> void loads(Supplier<T> call, T expected) {
    misses(call, expected);
    hits(call, expected);
  }

  <T> void neverCaches(Supplier<T> call, T expected) {
    misses(call, expected);
    misses(call, expected);
  }

  private <T> void expect(Supplier<T> call, T expected, boolean hit) {
    int before = accounts.runs();
    assertThat(call.get()).isEqualTo(expected);
    assertThat(accounts.runs() == before).as("was a hit").isEqualTo(hit);
  }

  @Override
  public void afterEach(ExtensionContext unused) {
    close();
    database.close();
  }

  @Override
  public void close() {
    if (context != null) {
      context.close();
    }
  }
}
