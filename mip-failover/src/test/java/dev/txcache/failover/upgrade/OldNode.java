package dev.txcache.failover.upgrade;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.spring.ExactlyOnce;
import dev.txcache.failover.spring.FailoverAutoConfiguration;
import dev.txcache.failover.testing.Faults;
import dev.txcache.failover.testing.Faults.Step;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import javax.sql.DataSource;
import org.postgresql.ds.PGSimpleDataSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * A process on an older version's classes. It leaves a request at each stage of its commit, and
 * dies. Its application is also the one that retries them.
 */
final class OldNode {
  /** Each request has a row of its own in the table {@code seat}. */
  static final List<String> IDS = List.of("done", "partly", "complete", "twice", "half", "clash");

  static final Request PLAIN = Request.of("plain", new Booking("é", Set.of(2, 1)), null);

  record Booking(String guest, Set<Integer> nights) {}

  static class Desk {
    private final List<DataSource> sites;
    private final String node;

    Desk(List<DataSource> sites, String node) {
      this.sites = sites;
      this.node = node;
    }

    @ExactlyOnce
    public String book(String id, Booking booking) {
      for (DataSource site : sites) {
        new JdbcTemplate(site)
            .update("UPDATE seat SET bookings = bookings || ? WHERE id = ?", node, id);
      }
      return node;
    }
  }

  private OldNode() {}

  static AnnotationConfigApplicationContext start(
      String node, List<String> urls, Faults.Hook hook) {
    List<DataSource> sites = List.of(site("a", urls.get(0), hook), site("b", urls.get(1), hook));
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    Map<String, Object> properties =
        Map.of(
            "txcache.failover.sites.a", "a",
            "txcache.failover.sites.b", "b",
            "txcache.failover.sweeps", "false");
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new MapPropertySource("test", properties));
    context.register(FailoverAutoConfiguration.class);
    context.registerBean("a", DataSource.class, () -> sites.get(0));
    context.registerBean("b", DataSource.class, () -> sites.get(1));
    context.registerBean("desk", Desk.class, () -> new Desk(sites, node));
    context.refresh();
    return context;
  }

  private static DataSource site(String name, String url, Faults.Hook hook) {
    PGSimpleDataSource source = new PGSimpleDataSource();
    source.setUrl(url);
    return Faults.around(source, name, hook);
  }

  static String book(AnnotationConfigApplicationContext context, String id) {
    return context.getBean(Desk.class).book(id, new Booking("ann", Set.of(3)));
  }

  /** Takes the URLs of two stock sites, and then of two with siblings. */
  public static void main(String[] urls) throws SQLException {
    for (String url : List.of(urls[0], urls[1])) {
      try (Connection connection = DriverManager.getConnection(url);
          Statement statement = connection.createStatement()) {
        statement.execute(Coordinator.stockSchema());
      }
    }
    leaveRequests(List.of(urls[0], urls[1]));
    leaveRequests(List.of(urls[2], urls[3]));
  }

  private static void leaveRequests(List<String> urls) throws SQLException {
    Semaphore hung = new Semaphore(0);
    Faults.Hook hook =
        (step, site, connection) -> {
          if (Thread.currentThread().getName().equals(step + site)) {
            hung.release();
            new Semaphore(0).acquire();
          }
        };
    var context = start("old", urls, hook);
    book(context, "done");
    context.getBean(Coordinator.class).run(PLAIN, String.class, instance -> "old");
    for (List<String> stop :
        List.of(
            List.of("partly", Step.AFTER_COMMIT + "a"),
            List.of("complete", Step.AFTER_VOTE + "b"),
            // With siblings, the second of these prepares beside the first, and has shadows.
            List.of("twice", Step.AFTER_VOTE + "a"),
            List.of("twice", Step.AFTER_VOTE + "b"),
            List.of("half", Step.AFTER_VOTE + "a"),
            List.of("clash", Step.AFTER_VOTE + "b"))) {
      Thread call = new Thread(() -> book(context, stop.get(0)), stop.get(1));
      call.setDaemon(true);
      call.setUncaughtExceptionHandler(
          (thread, error) -> {
            error.printStackTrace();
            System.exit(1);
          });
      call.start();
      hung.acquireUninterruptibly();
    }
  }
}
