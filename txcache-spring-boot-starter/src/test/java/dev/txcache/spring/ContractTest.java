package dev.txcache.spring;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.TxCache;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheConfig;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.interceptor.KeyGenerator;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

/** Spring's caching contract: evictions, puts, keys, and caches that are used by hand. */
class ContractTest {
  @RegisterExtension final BootApp app = new BootApp();

  @CacheConfig(cacheNames = "rates")
  static class Rates {
    private final AtomicInteger service = new AtomicInteger();

    @Cacheable
    public int rate(String from, String to) {
      return service.incrementAndGet();
    }

    @Cacheable(keyGenerator = "caseless")
    public int named(String name) {
      return service.incrementAndGet();
    }

    @Cacheable
    @Transactional
    public int inReadWrite() {
      return service.incrementAndGet();
    }

    @Cacheable(condition = "false")
    public int never() {
      return service.incrementAndGet();
    }

    @Cacheable(cacheNames = "unaged", key = "#name")
    public int around(String name, IntSupplier code) {
      return code.getAsInt();
    }

    @Cacheable("unaged")
    public int unaged() {
      return service.incrementAndGet();
    }

    @CacheEvict
    public void forget(String from, String to) {}

    @CacheEvict(allEntries = true, beforeInvocation = true)
    public void forgetAll() {}

    @CachePut
    public int announce(String from, String to) {
      return -1;
    }

    @Bean
    static KeyGenerator caseless() {
      return (target, method, arguments) -> arguments[0].toString().toLowerCase(Locale.ROOT);
    }
  }

  private Rates start(BootApp node) {
    node.start(List.of(Rates.class), "txcache.max-age.rates=1h");
    return node.bean(Rates.class);
  }

  @Test
  void lookingByHandIsNoRecomputation() {
    app.start("txcache.shadow=true");
    Cache cache = app.bean(CacheManager.class).getCache("elsewhere");
    app.accounts.elsewhere(1);
    assertThat(cache.get(1, Integer.class)).isEqualTo(100);
    cache.put("greeting", "hello");
    assertThat(cache.get("greeting", String.class)).isEqualTo("hello");
    assertThat(app.bean(TxCache.class).statistics().mismatches()).isZero();
    app.accounts.set(1, 5);
    assertThat(cache.get(1)).isNull();
  }

  @Test
  void aMethodThatReadsNoTableNeedsAMaximumAge() {
    Rates rates = start(app);
    assertThat(rates.unaged()).isNotEqualTo(rates.unaged());
    assertThat(rates.named("Euro")).isEqualTo(rates.named("EURO")).isNotEqualTo(rates.named("Yen"));
  }

  @Test
  void aCallAroundOneWithAMaximumAgeNeverOutlivesIt() {
    Rates rates = start(app);
    Map.<String, IntSupplier>of(
            "cached",
            () -> rates.rate("EUR", "USD"),
            "bypassed",
            rates::inReadWrite,
            "unmet",
            rates::never)
        .forEach(
            (name, rate) -> {
              IntSupplier price =
                  () -> rates.around(name, () -> app.accounts.balance(1) * rate.getAsInt());
              int before = price.getAsInt();
              rates.forgetAll();
              assertThat(price.getAsInt()).as(name).isNotEqualTo(before);
            });
  }

  @Test
  void evictionsAndPutsReachEveryNodeWhenTheyCommit() {
    Rates here = start(app);
    try (BootApp node = new BootApp(app.database)) {
      Rates there = start(node);
      Callable<Integer> euro = () -> there.rate("EUR", "USD");
      Callable<Integer> yen = () -> there.rate("JPY", "USD");
      assertMiss(euro);
      assertMiss(yen);

      app.transaction(false)
          .executeWithoutResult(
              status -> {
                here.forget("EUR", "USD");
                status.setRollbackOnly();
              });
      assertHit(euro);

      for (boolean readOnly : List.of(false, true)) {
        app.transaction(readOnly)
            .executeWithoutResult(
                status -> {
                  app.accounts.balance(1);
                  here.forget("EUR", "USD");
                  CompletableFuture.runAsync(() -> assertHit(euro)).join();
                });
        assertInvalidated(euro);
      }

      here.announce("EUR", "USD");
      assertThat(assertInvalidated(euro)).isPositive();
      assertHit(yen);
      here.forgetAll();
      assertInvalidated(yen);
    }
  }

  @Test
  void aCacheCanBeUsedByHand() {
    Rates rates = start(app);
    CacheManager manager = app.bean(CacheManager.class);
    Cache balances = manager.getCache("balances");
    assertThat(balances.get(1)).isNull();
    app.loads(() -> app.accounts.balance(1), 100);
    assertThat(balances.get(1, Integer.class)).isEqualTo(100);
    int rate = rates.rate("EUR", "USD");
    assertThat(manager.getCache("rates").get(new SimpleKey("EUR", "USD")).get()).isEqualTo(rate);
    assertThat(manager.getCacheNames()).contains("balances", "rates");

    balances.evict(1);
    assertThat(balances.get(1)).isNull();
    app.loads(() -> app.accounts.balance(1), 100);

    balances.put(1, -1);
    balances.put(1, -2);
    assertThat(balances.get(1, Integer.class)).isEqualTo(-2);
    app.loads(() -> app.accounts.balance(1), 100);
    balances.clear();
    assertThat(balances.get(1)).isNull();

    Callable<Integer> total =
        () ->
            manager
                .getCache("totals")
                .get(
                    "total",
                    () ->
                        app.bean(JdbcTemplate.class)
                            .queryForObject("SELECT sum(balance) FROM account", Integer.class));
    assertMiss(total);
    assertThat(assertHit(total)).isEqualTo(2000);
    app.database.execute("UPDATE account SET balance = 1");
    assertThat(assertInvalidated(total)).isEqualTo(20);
    assertThatThrownBy(() -> balances.get("bad", () -> Integer.valueOf("x")))
        .isInstanceOf(Cache.ValueRetrievalException.class);
  }

  @Test
  void everyPropertyHasMetadata() throws IOException {
    String metadata =
        new ClassPathResource("META-INF/spring-configuration-metadata.json")
            .getContentAsString(UTF_8);
    assertThat(
            Pattern.compile("\"name\": \"(.*)\"")
                .matcher(metadata)
                .results()
                .map(name -> name.group(1)))
        .containsExactlyInAnyOrderElementsOf(
            properties("txcache", TxCacheProperties.class)
                // These are mip-failover's, which describes them itself.
                .filter(name -> !name.equals("txcache.failover"))
                .toList());
  }

  private static Stream<String> properties(String prefix, Class<?> type) {
    return type.isRecord()
        ? Arrays.stream(type.getRecordComponents())
            .flatMap(
                part ->
                    properties(
                        prefix
                            + "."
                            + part.getName().replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT),
                        part.getType()))
        : Stream.of(prefix);
  }
}
