package dev.txcache.failover.upgrade;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.RequestConflictException;
import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import dev.txcache.testing.Released;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Requests that the first release's own code, launcher and extension have stored. */
@Tag("slow")
class StoredRequestsTest {
  @Test
  void theyReplayAfterTheUpgradeWhateverTheirStage(@TempDir Path scratch) throws Exception {
    try (Cluster patched = startReleased();
        Database stockA = Cluster.shared().newDatabase();
        Database stockB = Cluster.shared().newDatabase()) {
      List<Database> stock = List.of(stockA, stockB);
      List<Database> siblings = List.of(patched.admin(), patched.newDatabase());
      runOldNode(scratch, Stream.concat(stock.stream(), siblings.stream()).toList());
      assertThat(stock.stream().map(Servers::prepared)).containsExactly("4", "4");
      assertThat(siblings.stream().map(Servers::prepared)).containsExactly("5", "4");

      patched.stop();
      // The released launcher's own build has patches that today's extension cannot use.
      Files.writeString(
          patched.data().resolveSibling("pg-bin"),
          "/gone/postgresql-15.18-72f965b4f6b5-assert/bin");
      patched.from(Cluster.CHECKOUT).withSiblings(18).start();
      assertThat(patched.admin().query("SHOW server_version")).startsWith("15.");
      assertReplays(stock, "stock", 3, Coordinator.stockSchema());
      assertReplays(
          siblings, "siblings", 2, "ALTER EXTENSION txcache UPDATE; ALTER EXTENSION mip UPDATE");
    }
  }

  /**
   * Its launcher is given our build, since the source that it would fetch may have left its mirror.
   */
  private static Cluster startReleased() {
    try (Cluster current = new Cluster().withSiblings(15).start()) {
      return new Cluster().withSiblings(15).from(Released.checkout()).startOn(current.bin());
    }
  }

  private static void assertReplays(
      List<Database> sites, String strategy, int latest, String upgrade) throws SQLException {
    List<String> urls = sites.stream().map(Database::url).toList();
    try (var node = OldNode.start("new", urls, (step, site, connection) -> {})) {
      assertThat(OldNode.book(node, "done")).isEqualTo("old");
      for (Database site : sites) {
        assertThat(site.query("SELECT fingerprint FROM mip.outcome WHERE request = 'done'"))
            .startsWith("1:");
        assertThat(site.query("SELECT mip.strategy()")).isEqualTo(strategy + " 1");
        site.execute("SET lock_timeout = '10s'", upgrade);
        assertThat(site.query("SELECT mip.strategy()")).isEqualTo(strategy + " " + latest);
      }

      assertThat(
              node.getBean(Coordinator.class).run(OldNode.PLAIN, String.class, instance -> "new"))
          .isEqualTo("old");
      OldNode.Desk desk = node.getBean(OldNode.Desk.class);
      for (String id : List.of("done", "clash")) {
        assertThatThrownBy(() -> desk.book(id, new OldNode.Booking("bob", Set.of(3))))
            .isInstanceOf(RequestConflictException.class);
      }
      for (String id : OldNode.IDS) {
        String winner = id.equals("half") ? "new" : "old";
        assertThat(OldNode.book(node, id)).as("%s on %s", id, strategy).isEqualTo(winner);
        for (Database site : sites) {
          assertThat(site.query("SELECT bookings FROM seat WHERE id = '" + id + "'"))
              .isEqualTo(winner);
        }
      }
      assertThat(sites.stream().map(Servers::prepared)).containsOnly("0");
    }
  }

  private static void runOldNode(Path scratch, List<Database> sites) throws IOException {
    // The libraries, and these tests; none of today's product.
    String path =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(
                entry ->
                    entry.endsWith("mip-failover/target/test-classes")
                        || !entry.matches(".*/(target|dev/txcache)/.*"))
            .collect(Collectors.joining(File.pathSeparator));
    Path classes = compile(scratch, path);
    List<Object> command =
        new ArrayList<>(
            List.of(
                Commands.JAVA,
                "-XX:TieredStopAtLevel=1",
                "-cp",
                classes + File.pathSeparator + path,
                OldNode.class.getName()));
    for (Database site : sites) {
      site.execute(
          "CREATE TABLE seat AS SELECT unnest('{%s}'::text[]) id, '' bookings"
              .formatted(String.join(",", OldNode.IDS)));
      command.add(site.url());
    }
    Commands.run(command.toArray());
  }

  private static Path compile(Path scratch, String path) throws IOException {
    Path main = Released.checkout().resolve("mip-failover/src/main");
    Path classes = scratch.resolve("classes");
    Commands.run("cp", "-r", main.resolve("resources"), classes);
    Files.copy(
        Released.checkout().resolve("pg-patches/mip/sql/outcomes.sql"),
        classes.resolve("dev/txcache/failover/outcomes.sql"));
    // It calls the cache only if that is present, so a declaration is enough to compile it.
    Path cache = Files.createDirectories(scratch.resolve("cache/dev/txcache/internal/call"));
    Files.writeString(
        cache.resolve("ThreadState.java"),
        "package dev.txcache.internal.call; public class ThreadState { public static void mayHaveCommitted() {} }");
    List<String> arguments =
        new ArrayList<>(
            List.of("-proc:none", "-implicit:none", "-parameters", "-nowarn", "-cp", path));
    arguments.addAll(
        List.of("-sourcepath", scratch.resolve("cache").toString(), "-d", "" + classes));
    try (Stream<Path> files = Files.walk(main.resolve("java"))) {
      files.map(Path::toString).filter(file -> file.endsWith(".java")).forEach(arguments::add);
    }
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, arguments.toArray(String[]::new)))
        .isZero();
    return classes;
  }
}
