package dev.txcache.failover.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.spring.ExactlyOnce;
import dev.txcache.failover.spring.FailoverAutoConfiguration;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.PgBouncer;
import dev.txcache.testing.Sql;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.io.InputStream;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import javax.sql.DataSource;
import liquibase.Liquibase;
import liquibase.database.jvm.JdbcConnection;
import liquibase.resource.ClassLoaderResourceAccessor;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** What a team must set up: the schema, a pooler, and methods whose results can be stored. */
class SetUpTest {

  private static void assertRunsOnce(ApplicationContext bank) {
    for (int i = 0; i < 12; i++) {
      Call call = new Call(bank, "/count").key(UUID.randomUUID().toString());
      call.replays(call.runs());
    }
  }

  @Test
  void flywayAndLiquibaseInstallTheSchemaAndMayRunAgain() throws Exception {
    for (boolean isFlyway : List.of(true, false)) {
      try (Database database = Cluster.shared().newDatabase()) {
        for (int run = 0; run < 2; run++) {
          if (isFlyway) {
            Flyway.configure()
                .dataSource(Servers.unpooled(database.url()))
                .locations("classpath:db/mip-failover")
                .load()
                .migrate();
          } else {
            try (Liquibase liquibase =
                new Liquibase(
                    "db/mip-failover/changelog.xml",
                    new ClassLoaderResourceAccessor(),
                    new JdbcConnection(database.connect()))) {
              liquibase.update("");
            }
          }
        }
        try (Coordinator coordinator =
            Coordinator.builder()
                .site("main", Servers.unpooled(database.url()))
                .sweeps(false)
                .build()) {
          for (String node : List.of("first", "second")) {
            assertThat(coordinator.run(Request.of("r"), String.class, instance -> node))
                .isEqualTo("first");
          }
        }
      }
    }
  }

  @EachStrategy
  void pgBouncerWorksOrTheStartSaysWhyNot(Strategy strategy, @TempDir Path folder)
      throws Exception {

    try (Database database = Servers.newSite(strategy);
        PgBouncer bouncer = new PgBouncer(database, folder)) {
      database.execute(Bank.TABLES);
      try (ConfigurableApplicationContext bank =
          Bank.start(bouncer.url() + "&prepareThreshold=0")) {
        assertRunsOnce(bank);
        assertThat(levelOf(bank.getBean(Coordinator.class), bouncer)).isEqualTo("repeatable read");
      }
      assertThat(database.query("SELECT count(*) FROM payment")).isEqualTo("12");
      assertThatThrownBy(() -> Bank.start(bouncer.url()).close())
          .hasStackTraceContaining("Add prepareThreshold=0");
    }
  }

  /** Another client takes the server session that the request had last. */
  private static String levelOf(Coordinator coordinator, PgBouncer bouncer) throws SQLException {
    try (Connection other =
        Servers.unpooled(bouncer.url() + "&prepareThreshold=0").getConnection()) {
      return coordinator.run(
          Request.of("level"),
          String.class,
          instance -> {
            instance.connection().setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            other.setAutoCommit(false);
            assertThat(Sql.query(other, "SHOW transaction_isolation")).isEqualTo("read committed");
            return Sql.query(instance.connection(), "SHOW transaction_isolation");
          });
    }
  }

  @RestController
  static class Streaming {
    @ExactlyOnce
    @PostMapping("/a")
    public ResponseEntity<StreamingResponseBody> call() {
      return ResponseEntity.ok(out -> {});
    }
  }

  @RestController
  static class Emitting {
    @ExactlyOnce
    @PostMapping("/a")
    public SseEmitter call() {
      return new SseEmitter();
    }
  }

  @RestController
  static class Reading {
    @ExactlyOnce
    @PostMapping("/a")
    public void call(InputStream body) {}
  }

  @RestController
  static class Ambiguous {
    @ExactlyOnce
    @PostMapping("/a")
    public void call(@RequestHeader("X-Request-Id") String id) {}
  }

  @RestController
  static class OfPathEntity {
    @Entity
    static class Account {
      @Id int id;
    }

    @ExactlyOnce
    @PostMapping("/{account}")
    public void call(@PathVariable Account account) {}
  }

  @Controller
  static class Modelling {
    @ExactlyOnce
    @PostMapping("/a")
    public String call(@RequestParam String token, Model model) {
      return "page";
    }
  }

  static class Service<T> {
    @ExactlyOnce
    public T call(String id) {
      return value();
    }

    T value() {
      return null;
    }
  }

  record Wrapper(int id, List<Runnable> tasks) {}

  static class OfEntity extends Service<ResponseEntity<String>> {}

  static class OfStream extends Service<Optional<InputStream>> {}

  static class OfWrapper extends Service<Wrapper> {}

  @JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
  @JsonSubTypes(@JsonSubTypes.Type(Tree.class))
  interface Shape {}

  record Tree(
      List<Shape> shapes,
      Map<String, Tree> named,
      Optional<Instant> at,
      Object any,
      Set<Integer> numbers,
      Shape one)
      implements Shape {}

  static class OfTree extends Service<List<Tree>> {}

  static class OfReceipts extends Service<List<Bank.Receipt>> {
    @Override
    List<Bank.Receipt> value() {
      return List.of(new Bank.Receipt(1, BigDecimal.ONE));
    }
  }

  @Test
  void anInheritedResultTypeKeepsItsArguments() {
    try (Database database = Servers.newSite(Strategy.STOCK);
        AnnotationConfigApplicationContext context = start(OfReceipts.class, database)) {
      assertThat(context.getBean(OfReceipts.class).call("r")).isEqualTo(new OfReceipts().value());
    }
  }

  @Test
  void aResultThatCannotBeStoredStopsTheStart() {
    Map.of(
            Ambiguous.class,
            "may be meant as its id",
            OfPathEntity.class,
            "from outside its transaction",
            Modelling.class,
            "no model on a replay",
            Streaming.class,
            "cannot return a StreamingResponseBody",
            Emitting.class,
            "cannot return a SseEmitter",
            Reading.class,
            "cannot take any InputStream",
            OfEntity.class,
            "must return what can go to JSON and back",
            OfStream.class,
            "no way to create a java.io.InputStream",
            OfWrapper.class,
            "no way to create a java.lang.Runnable")
        .forEach(
            (bean, problem) ->
                assertThatThrownBy(() -> startWith(bean), "%s", bean)
                    .hasStackTraceContaining(problem));
    startWith(OfTree.class);
  }

  private static void startWith(Class<?> bean) {
    start(bean, Cluster.shared().admin()).close();
  }

  private static AnnotationConfigApplicationContext start(Class<?> bean, Database database) {
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    context.register(FailoverAutoConfiguration.class, bean);
    context.registerBean(DataSource.class, () -> Servers.unpooled(database.url()));
    context.refresh();
    return context;
  }
}
