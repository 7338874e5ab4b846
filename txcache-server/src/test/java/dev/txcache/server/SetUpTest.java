package dev.txcache.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.txcache.TxCache;
import dev.txcache.TxCacheOptions;
import dev.txcache.internal.share.Builds;
import dev.txcache.internal.share.EntryCipher;
import dev.txcache.server.Nodes.Node;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.RedisNode;
import dev.txcache.testing.ServerNode;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

/** Secrets, TLS, and what users are told when a set-up is wrong. */
class SetUpTest {
  private static final String SECRET = "sixteen or more characters";

  @TempDir static Path folder;
  private static Database database;
  private static Path certificate;
  private static Path key;

  @RegisterExtension final Nodes nodes = new Nodes();

  @BeforeAll
  static void makeACertificate() {
    database = Cluster.shared().newDatabase();
    Certificates own = Certificates.in(folder, "test");
    certificate = own.certificate();
    key = own.key();
  }

  @BeforeEach
  void invalidateEverything() {
    database.execute(Nodes.ACCOUNTS);
  }

  @AfterAll
  static void stop() {
    database.close();
  }

  @Test
  void aServerWithASecretAndTlsServesOnlyThoseWhoHaveBoth() throws Exception {
    Path secret = Files.writeString(folder.resolve("secret"), "\uFEFF" + SECRET + "\r\n");
    try (ServerNode server =
        ServerNode.started(
            database.url(), "--secret-file", secret, "--tls-cert", certificate, "--tls-key", key)) {
      TxCacheOptions trusting =
          Nodes.sharing("txcaches://" + server.address()).withSharedTrust(certificate);
      TxCacheOptions right = trusting.withSharedSecret(SECRET);
      nodes.start(database, right).share(1, "100", List.of(server));

      assertThat(nodes.start(database, right).read(1)).isEqualTo("100 shared");
      assertThat(problemOf(trusting)).contains("has another secret");
      assertThat(problemOf(right.withSharedUrl("txcaches://localhost:" + server.port)))
          .contains("TLS failed");
      assertThat(
              problemOf(Nodes.sharing("txcaches://" + server.address()).withSharedSecret(SECRET)))
          .contains("TLS failed");
      assertThat(problemOf(Nodes.sharing(server.url()).withSharedSecret(SECRET)))
          .contains("txcaches://");
      assertThat(
              Commands.attempt(
                      Map.of("TXCACHE_SECRET", SECRET),
                      Cluster.CHECKOUT.resolve("txcache"),
                      "server",
                      "save",
                      "txcaches://" + server.address(),
                      "--trust",
                      certificate)
                  .output())
          .contains("started without --file");
    }
  }

  @Test
  void oneServerFollowsSeveralDatabasesAndSaysWhenItLacksOne() throws SQLException {
    try (Database second = Cluster.shared().newDatabase();
        Database third = Cluster.shared().newDatabase();
        ServerNode server =
            ServerNode.started("", "--database", database.url(), "--database", second.url())) {
      second.execute(Nodes.ACCOUNTS);
      third.execute(Nodes.ACCOUNTS);
      second.execute("UPDATE account SET balance = 2");
      nodes.start(database, server.url()).share(1, "100", List.of(server));
      nodes.start(second, server.url()).share(1, "2", List.of(server));

      assertThat(nodes.start(database, server.url()).read(1)).isEqualTo("100 shared");
      assertThat(nodes.start(second, server.url()).read(1)).isEqualTo("2 shared");
      Node stranger = nodes.start(third, server.url());
      assertThat(stranger.read(1)).isEqualTo("100 database");
      assertThat(stranger.app.cache.sharedTierProblems().toString())
          .contains("does not follow this database");
    }
  }

  @Test
  void theServerRefusesABadSetUpAndNamesTheFix() {
    assertThat(refusal("--bind", "0.0.0.0")).contains("without a secret", "--secret-file");
    assertThat(refusal("--secret-file", "/dev/null")).contains("must have from 16");
    assertThat(refusalOfProcess("--max-size", "900GB")).contains("-Xmx");
    assertThat(refusal("--max-size", "64")).contains("without a unit is bytes");
    assertThat(refusal("--max-size", "90000000000000")).contains("-Xmx");
    assertThat(refusal("--tls-cert", certificate)).contains("both --tls-cert and --tls-key");
    assertThat(refusal("--tls-cert", key, "--tls-key", key)).contains("Cannot set up TLS");
    Path otherKey = Certificates.in(folder, "other").key();
    assertThat(refusal("--tls-cert", certificate, "--tls-key", otherKey))
        .contains("not the key of");
    assertThat(refusalOfProcess("--database", database.url() + "wrong"))
        .contains("password authentication failed");
    assertThat(refusal("--file", folder.resolve("no/such"))).contains("--file must name");
    assertThat(refusal("--database", database.url().replace("postgresql:", "mysql:") + "hidden"))
        .contains("jdbc:postgresql://")
        .doesNotContain("hidden");
    try (Database bare = Cluster.shared().newDatabase()) {
      bare.execute("DROP EXTENSION txcache");
      assertThat(refusalOfProcess("--database", bare.url())).contains("CREATE EXTENSION txcache");
    }
  }

  @Test
  void redisIsReachedWithItsPasswordAndOverTls() throws SQLException {
    int tlsPort = Cluster.freePort();
    try (RedisNode redis =
        new RedisNode(
            "redis",
            "--tls-port",
            tlsPort,
            "--tls-cert-file",
            certificate,
            "--tls-key-file",
            key,
            "--tls-auth-clients",
            "no")) {
      redis.cli("acl", "setuser", "app", "on", ">p@ss", "~txcache:*", "+get", "+set", "+ping");
      String host = "127.0.0.1:" + tlsPort;
      TxCacheOptions right =
          Nodes.sharing("rediss://app:p%40ss@" + host).withSharedTrust(certificate);
      nodes.start(database, right).share(1, "100", List.of(redis));

      assertThat(
              nodes
                  .start(
                      database,
                      right.withSharedUrl("rediss://app:@" + host).withSharedSecret("p@ss"))
                  .read(1))
          .isEqualTo("100 shared");
      assertThat(problemOf(right.withSharedSecret("wrong"))).contains("WRONGPASS");
      assertThat(problemOf(Nodes.sharing("rediss://app:p%40ss@" + host)))
          .contains("certification path")
          .doesNotContain("p@ss");
    }
  }

  @Test
  void aDamagedOrFullRedisCostsOnlyHits() throws SQLException {
    try (RedisNode redis = new RedisNode("redis")) {
      String url = "redis://" + redis.address();
      nodes.start(database, url).share(1, "100", List.of(redis));
      String name = redis.cli("keys", "txcache:*");
      assertThat(Long.parseLong(redis.cli("ttl", name))).isPositive();

      redis.cli("setrange", name, Long.parseLong(redis.cli("strlen", name)) - 4, "oops");
      Node second = nodes.start(database, url);
      second.share(1, "100", List.of(redis));
      assertThat(second.statistics().unshared().toString()).contains("seal is broken");

      redis.cli("set", name, "\u0001rubbish");
      nodes.start(database, url).share(1, "100", List.of(redis));

      redis.cli("config", "set", "maxmemory", 1);
      Node third = nodes.start(database, url);
      assertThat(third.read(2)).isEqualTo("100 database");
      Polls.soon()
          .until(
              () ->
                  third.app.cache.sharedTierProblems().toString().contains("refuses writes: OOM"));
      assertThat(third.read(1)).isEqualTo("100 shared");
    }
  }

  @Test
  void functionsThatCannotBeToldApartAreNotShared() throws SQLException {
    try (RedisNode redis = new RedisNode("redis")) {
      Node first = nodes.start(database, "redis://" + redis.address());
      Node second = nodes.start(database, "redis://" + redis.address());
      first.app.probe("SELECT id FROM account WHERE id = 1").loads("1");
      Polls.soon().until(() -> redis.writes() == 1);

      Probe same = second.app.probe("SELECT id FROM account WHERE id = 1");
      second.app.probe("SELECT id FROM account WHERE id = 2").loads("2");

      same.loads("1");
      assertThat(second.statistics().unshared().toString())
          .contains("same name as another function");
    }
  }

  @Test
  void aServerAtItsConnectionLimitStaysInUse() throws Exception {
    try (ServerNode server = ServerNode.started(database.url(), "--max-connections", 2)) {
      Node node = nodes.start(database, server.url());
      AtomicInteger ids = new AtomicInteger();
      Callable<String> read = () -> node.balance.apply(ids.incrementAndGet());
      ExecutorService threads = Executors.newFixedThreadPool(6);
      for (Future<String> each : threads.invokeAll(Collections.nCopies(600, read))) {
        assertThat(each.get()).isEqualTo("100");
      }
      threads.shutdown();

      assertThat(server.metric("refusals_total", "too_many")).isPositive();
      assertThat(node.statistics().unshared()).isEmpty();
    }
  }

  @Test
  void anEmptyEntryOfTheClassPathCountsInTheBuild() throws Exception {
    Set<String> builds = new HashSet<>();
    for (String contents : List.of("one", "other", "one")) {
      Path home = Files.createTempDirectory(folder, "home");
      Files.writeString(home.resolve("query.sql"), contents);
      builds.add(
          Commands.run(
              "env",
              "-C",
              home,
              Commands.JAVA,
              "-cp",
              Stream.of(PrintBuild.class, Builds.class, EntryCipher.class)
                  .map(
                      type ->
                          Path.of(
                                  URI.create(
                                      type.getProtectionDomain()
                                          .getCodeSource()
                                          .getLocation()
                                          .toString()))
                              + ":")
                  .collect(Collectors.joining()),
              PrintBuild.class.getName()));
    }
    assertThat(builds).hasSize(2);
  }

  static final class PrintBuild {
    private PrintBuild() {}

    public static void main(String[] arguments) throws IOException {
      System.out.println(new Builds().of(ClassLoader.getSystemClassLoader()));
    }
  }

  @Test
  void theDriverTakesTheTierInItsUrl() throws SQLException {
    try (RedisNode redis = new RedisNode("redis")) {
      String url =
          database.url().replace("jdbc:", "jdbc:txcache:")
              + "&txcache.shared.build=test&txcache.shared.url=redis://"
              + redis.address();
      for (int seconds : new int[] {5, 6}) {
        try (Connection connection =
            DriverManager.getConnection(url + "&txcache.shared.timeout=" + seconds + "s")) {
          Probe probe =
              new Probe(
                  TxCache.of(connection),
                  () -> Sql.query(connection, "SELECT balance FROM account WHERE id = 1"));
          assertThat(probe.call()).isEqualTo("100");
          assertThat(probe.runs()).isEqualTo(seconds == 5 ? 1 : 0);
          Polls.soon().until(() -> redis.writes() == 1);
        }
      }
    }
  }

  @Test
  void aBadUrlIsNamedWithoutItsPassword() {
    for (String url :
        List.of(
            "cache:7411",
            "memcached://a",
            "txcache://",
            "txcache://a,",
            "txcache://a:0",
            "txcache://a:65536",
            "txcache://me:hidden@a",
            "redis://me:hidden%@a",
            "redis://me:hidden@a/x")) {
      assertThatIllegalArgumentException()
          .as(url)
          .isThrownBy(() -> Nodes.sharing(url))
          .withMessageStartingWith("txcache.shared.url")
          .withMessageNotContaining("hidden");
    }
  }

  private String problemOf(TxCacheOptions options) throws SQLException {
    Node node = nodes.start(database, options);
    assertThat(node.read(1)).isEqualTo("100 database");
    return node.app.cache.sharedTierProblems().toString();
  }

  /** For what the server finds before it opens a port or a connection. */
  private static String refusal(Object... arguments) {
    Options options =
        CommandLine.populateCommand(
            new Options(), Arrays.stream(arguments).map(String::valueOf).toArray(String[]::new));
    options.port = 0;
    if (options.databases.isEmpty()) {
      options.databases.add(database.url());
    }
    return assertThrows(IllegalArgumentException.class, () -> new CacheServer(options))
        .getMessage();
  }

  private static String refusalOfProcess(Object... options) {
    Commands.Outcome outcome =
        Commands.attempt(
            Map.of(
                "TXCACHE_DATABASE", database.url(), "JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1"),
            Stream.concat(
                    Stream.of(Cluster.CHECKOUT.resolve("txcache"), "server", "--port", 0),
                    Arrays.stream(options))
                .toArray());
    assertThat(outcome.status()).as(outcome.output()).isEqualTo(2);
    return outcome.output();
  }
}
