package dev.txcache.testcontainers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.dockerjava.api.DockerClient;
import dev.txcache.testing.Polls;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.testcontainers.containers.Container;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.startupcheck.IsRunningStartupCheckStrategy;
import org.testcontainers.containers.startupcheck.StartupCheckStrategy;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.images.builder.Transferable;

/** The images as an operator meets them. */
class ImagesTest {
  private static final String FIRST_SCRIPTS = "/docker-entrypoint-initdb.d/";

  /** Returns a container that is expected to stop by itself. */
  private static GenericContainer<?> doomed(String image) {
    GenericContainer<?> container = new GenericContainer<>(Containers.image(image));
    Containers.setUp(container);
    return container.withStartupCheckStrategy(
        new StartupCheckStrategy() {
          @Override
          public StartupStatus checkStartupState(DockerClient client, String id) {
            return getCurrentState(client, id).getRunning()
                ? StartupStatus.NOT_YET_KNOWN
                : StartupStatus.SUCCESSFUL;
          }
        });
  }

  private static String lastWords(GenericContainer<?> container) {
    Polls.soon().until(() -> !container.isRunning());
    assertThat(container.getCurrentContainerInfo().getState().getExitCodeLong()).isPositive();
    return container.getLogs();
  }

  @ParameterizedTest
  @CsvSource({
    "postgres, Set POSTGRES_PASSWORD",
    "postgres-mip, Set POSTGRES_PASSWORD",
    "server, set TXCACHE_SECRET",
    "bookstore, Give --database"
  })
  void eachIsNotRootHasAHealthCheckAndNamesWhatItLacks(String image, String message) {
    try (GenericContainer<?> container = doomed(image)) {
      container.start();
      assertThat(lastWords(container)).contains(message).doesNotContain("\tat ");
      assertThat(container.getContainerInfo().getConfig().getUser())
          .matches("[1-9][0-9]*:[1-9][0-9]*");
      assertThat(container.getContainerInfo().getConfig().getHealthcheck().getTest()).isNotEmpty();
    }
  }

  @Test
  void firstScriptsRunOnceAndDataOutlivesAKill() throws Exception {
    try (TxCachePostgresContainer database =
        new TxCachePostgresContainer()
            .withCopyToContainer(
                Transferable.of("CREATE TABLE t AS SELECT 1 AS n;"), FIRST_SCRIPTS + "1.sql")
            .withCopyToContainer(
                Transferable.of("psql -U \"$POSTGRES_USER\" -c 'INSERT INTO t VALUES (2)'"),
                FIRST_SCRIPTS + "2.sh")) {
      database.start();
      assertThat(database.getContainerInfo().getNetworkSettings().getPorts().getBindings().values())
          .isNotEmpty()
          .allSatisfy(
              bindings ->
                  assertThat(bindings)
                      .allMatch(binding -> binding.getHostIp().equals("127.0.0.1")));
      database.getDockerClient().killContainerCmd(database.getContainerId()).exec();
      Polls.soon().until(() -> !database.isRunning());
      database.getDockerClient().startContainerCmd(database.getContainerId()).exec();
      Polls.soon()
          .untilAsserted(
              () ->
                  assertThat(
                          database
                              .execInContainer(
                                  "psql",
                                  "-U",
                                  "test",
                                  "-Atc",
                                  "SELECT sum(n), (SELECT capture FROM txcache.status()) FROM t")
                              .getStdout())
                      .isEqualTo("3|t\n"));
    }
  }

  @Test
  void aDatabaseWhoseFirstScriptFailedIsNotServed() {
    try (GenericContainer<?> database = doomed("postgres")) {
      database
          .withEnv("POSTGRES_PASSWORD", "secret")
          .withCopyToContainer(Transferable.of("SELECT * FROM absent;"), FIRST_SCRIPTS + "1.sql")
          .start();
      assertThat(lastWords(database)).contains("\"absent\" does not exist");
      database.getDockerClient().startContainerCmd(database.getContainerId()).exec();
      assertThat(lastWords(database)).contains("the first start did not finish");
    }
  }

  private static String shell(GenericContainer<?> container, String script) throws Exception {
    Container.ExecResult result =
        container.execInContainer("bash", "-ec", "export PGUSER=test; " + script);
    assertThat(result.getExitCode()).as(result.getStderr()).isZero();
    return result.getStdout();
  }

  @ParameterizedTest
  @ValueSource(strings = {"postgres", "postgres-mip"})
  void aDumpServesAsAFirstScript(String image) throws Exception {
    String dump;
    try (TxCachePostgresContainer old = new TxCachePostgresContainer(Containers.image(image))) {
      old.start();
      dump =
          shell(
              old,
              "psql -qc 'CREATE TABLE t AS SELECT 7 AS n' -c 'GRANT EXECUTE ON FUNCTION txcache.feed TO pg_monitor'; pg_dump");
    }
    try (TxCachePostgresContainer next = new TxCachePostgresContainer(Containers.image(image))) {
      next.withCopyToContainer(Transferable.of(dump), FIRST_SCRIPTS + "dump.sql").start();
      assertThat(shell(next, "psql -Atc 'TABLE t'; pg_dump"))
          .startsWith("7\n")
          .containsPattern("GRANT ALL ON FUNCTION txcache.feed.* TO pg_monitor");
    }
  }

  @Test
  void theUsersOwnLibrariesArePreloadedBesideTheExtension() throws Exception {
    try (TxCachePostgresContainer database = new TxCachePostgresContainer()) {
      database.withCommand("-c", "shared_preload_libraries=pg_stat_statements").start();
      assertThat(
              shell(
                  database,
                  "psql -Atc 'SHOW shared_preload_libraries' -c 'SELECT capture FROM txcache.status()'"))
          .isEqualTo("pg_stat_statements,txcache\nt\n");
    }
  }

  @Test
  void aMistypedOptionLeavesTheVolumeFitForUse() throws Exception {
    try (TxCachePostgresContainer database = new TxCachePostgresContainer()) {
      database
          .withCommand(
              "bash",
              "-c",
              "PGPORT=5433 start-postgres -c shared_bufers=1GB || exec start-postgres")
          .start();
      assertThat(database.getLogs()).contains("shared_bufers");
      assertThat(shell(database, "psql -Atc 'SELECT capture FROM txcache.status()'"))
          .isEqualTo("t\n");
    }
  }

  @Test
  void scriptsThatCannotBeListedAreNotSkipped() {
    try (GenericContainer<?> database = doomed("postgres")) {
      database
          .withEnv("POSTGRES_PASSWORD", "secret")
          .withCreateContainerCmdModifier(create -> create.withUser("0"))
          .withCommand(
              "bash",
              "-c",
              "chmod 700 "
                  + FIRST_SCRIPTS
                  + "; exec setpriv --reuid 70 --regid 70 --clear-groups start-postgres")
          .start();
      assertThat(lastWords(database)).contains("cannot list /docker-entrypoint-initdb.d");
    }
  }

  @Test
  void theFirstStartCanBeStopped() {
    try (GenericContainer<?> database = doomed("postgres")) {
      database
          .withStartupCheckStrategy(new IsRunningStartupCheckStrategy())
          .withEnv("POSTGRES_PASSWORD", "secret")
          .withCopyToContainer(Transferable.of("echo slow; sleep 600"), FIRST_SCRIPTS + "1.sh")
          .waitingFor(Wait.forLogMessage("slow\\s*", 1))
          .start();
      database.getDockerClient().stopContainerCmd(database.getContainerId()).exec();
      assertThat(lastWords(database)).contains("stopped during the first start");
    }
  }

  @Test
  void anImageThatHasNotBeenBuiltIsNamedWithTheFix() {
    try (TxCachePostgresContainer database =
        new TxCachePostgresContainer(Containers.image("postgres").withTag("absent"))) {
      assertThatThrownBy(database::start)
          .rootCause()
          .hasMessageContaining("postgres:absent has not been built")
          .hasMessageContaining("./txcache images");
    }
  }
}
