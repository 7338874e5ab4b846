package dev.txcache.compatibility.nodes;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.Freshness;
import dev.txcache.Statistics;
import dev.txcache.TxCache;
import dev.txcache.spring.TxCacheAutoConfiguration;
import dev.txcache.testing.App;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageImpl;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Sort;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** A Spring Boot application in a process of its own. It answers one command a line. */
@EnableCaching
@EnableTransactionManagement
@ImportAutoConfiguration(TxCacheAutoConfiguration.class)
@Import({Teller.Accounts.class, Teller.Ledger.class})
class Teller {
  static final int ACCOUNTS = 300;

  /** A build may have an implementation of its own, named {@code Edition}. */
  static final String EDITION = "Edition";

  enum Kind {
    SAVINGS,
    CURRENT
  }

  record Filter(Kind kind, List<Integer> floors) {}

  record Line(int id, OffsetDateTime opened, Optional<Kind> kind, Map<String, Object> row) {}

  static class Accounts {
    private final JdbcClient jdbc;

    Accounts(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @Cacheable("balances")
    public int balance(int id) {
      return bySql(id);
    }

    public int bySql(int id) {
      return jdbc.sql("SELECT balance FROM account WHERE id = ?")
          .param(id)
          .query(Integer.class)
          .single();
    }

    @CacheEvict("balances")
    public void evict(int id) {}

    @Cacheable("pages")
    public Page<Line> search(int[] ids, Kind kind, Filter filter, Pageable page, String... words) {
      Map<String, Object> row =
          jdbc.sql("SELECT balance::int8 FROM account WHERE id = ?")
              .param(ids[0])
              .query()
              .singleRow();
      return new PageImpl<>(
          Stream.of(
                  new Line(
                      ids[0],
                      OffsetDateTime.parse("2020-02-29T10:00+05:30"),
                      Optional.of(kind),
                      row))
              .toList(),
          page,
          99);
    }

    @Cacheable("editions")
    public Object edition(int id) throws ReflectiveOperationException {
      return Class.forName(EDITION).getMethod("of", int.class).invoke(null, bySql(id));
    }
  }

  static class Ledger {
    private final Accounts accounts;
    private final JdbcClient jdbc;

    Ledger(Accounts accounts, JdbcClient jdbc) {
      this.accounts = accounts;
      this.jdbc = jdbc;
    }

    @Transactional(readOnly = true, isolation = Isolation.REPEATABLE_READ)
    public int total() {
      return IntStream.range(1, ACCOUNTS).map(accounts::balance).sum() + accounts.bySql(ACCOUNTS);
    }

    @Transactional
    public void set(int id, int balance, Runnable afterCommit) {
      jdbc.sql("UPDATE account SET balance = ? WHERE id = ?").params(balance, id).update();
      TransactionSynchronizationManager.registerSynchronization(
          new TransactionSynchronization() {
            @Override
            public void afterCommit() {
              afterCommit.run();
            }
          });
    }
  }

  private static final LongAdder RIGHT_SUMS = new LongAdder();
  private static final Queue<String> FAULTS = new ArrayBlockingQueue<>(10);

  @Bean
  HikariDataSource dataSource() {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(System.getenv("DATABASE"));
    pool.setMaximumPoolSize(3);
    return pool;
  }

  @Bean
  JdbcClient jdbc(DataSource source) {
    return JdbcClient.create(source);
  }

  @Bean
  PlatformTransactionManager transactionManager(DataSource source) {
    return new JdbcTransactionManager(source);
  }

  public static void main(String[] arguments) throws Exception {
    try (ConfigurableApplicationContext context =
        new SpringApplicationBuilder(Teller.class).web(WebApplicationType.NONE).run(arguments)) {
      BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line; (line = commands.readLine()) != null; ) {
        String[] words = line.split(" ", -1);
        System.out.println(
            "reply "
                + words[0]
                + ": "
                + run(context, Arrays.copyOfRange(words, 1, words.length))
                + ";");
      }
    }
  }

  private static Object run(ApplicationContext context, String[] words) throws Exception {
    Accounts accounts = context.getBean(Accounts.class);
    Ledger ledger = context.getBean(Ledger.class);
    TxCache cache = context.getBean(TxCache.class);
    int id = words.length > 1 ? Integer.parseInt(words[1]) : 0;
    Statistics before = cache.statistics();
    Object result =
        switch (words[0]) {
          case "balance" -> accounts.balance(id);
          case "present" -> App.NOW.get(() -> accounts.balance(id));
          case "after" ->
              Freshness.staleness(Duration.ofSeconds(30))
                  .get(() -> Freshness.atLeast(words[2]).get(() -> accounts.balance(id)));
          case "edition" -> accounts.edition(id);
          case "search" ->
              describe(
                  accounts.search(
                      new int[] {id},
                      Kind.SAVINGS,
                      new Filter(Kind.CURRENT, List.of(1, 2)),
                      PageRequest.of(2, 5, Sort.by("id").descending()),
                      "a",
                      "b"));
          case "evict" -> evict(accounts, id);
          case "set" -> set(ledger, cache, id, Integer.parseInt(words[2]));
          case "put" -> put(context, id);
          case "get" -> context.getBean(CacheManager.class).getCache("notes").get(id, String.class);
          case "audit" -> audit(ledger);
          case "sums" -> RIGHT_SUMS.sum();
          case "faults" -> FAULTS;
          case "hits" -> before.sharedHits();
          case "problems" -> cache.problem().stream().toList() + " " + cache.sharedTierProblems();
          default -> throw new IllegalArgumentException(words[0]);
        };
    if (!Set.of("balance", "present", "after", "edition", "search").contains(words[0])) {
      return result;
    }
    Statistics after = cache.statistics();
    return result
        + (after.sharedHits() > before.sharedHits()
            ? " shared"
            : after.hits() > before.hits() ? " near" : " database");
  }

  private static String describe(Page<Line> page) {
    Object balance = page.getContent().get(0).row().get("BALANCE");
    return page.getContent()
        + " "
        + page.getPageable()
        + " "
        + page.getTotalElements()
        + " "
        + balance.getClass().getSimpleName();
  }

  private static String put(ApplicationContext context, int id) {
    context.getBean(CacheManager.class).getCache("notes").put(id, "noted");
    return "done";
  }

  private static String evict(Accounts accounts, int id) {
    accounts.evict(id);
    return "done";
  }

  private static String set(Ledger ledger, TxCache cache, int id, int balance) {
    StringBuilder token = new StringBuilder();
    ledger.set(id, balance, () -> token.append(cache.token()));
    return token.toString();
  }

  private static String audit(Ledger ledger) {
    Thread auditor =
        new Thread(
            () -> {
              while (true) {
                try {
                  int total = ledger.total();
                  if (total == 100 * ACCOUNTS) {
                    RIGHT_SUMS.increment();
                  } else {
                    FAULTS.offer("a sum of " + total);
                  }
                } catch (RuntimeException e) {
                  FAULTS.offer(e.toString());
                }
              }
            });
    auditor.setDaemon(true);
    auditor.start();
    return "begun";
  }
}
