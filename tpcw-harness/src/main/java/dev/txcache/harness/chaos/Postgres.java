package dev.txcache.harness.chaos;

import dev.txcache.harness.engine.Child;
import dev.txcache.harness.engine.Launcher;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.engine.Waiting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/** A private PostgreSQL that can be killed, started again, and copied into a standby. */
final class Postgres {
  final int port = Child.freePort();

  private final Path folder;
  private final WallClock clock;
  private String url = "";

  Postgres(Path folder, WallClock clock) throws IOException {
    this.folder = folder;
    this.clock = clock;
  }

  void start() throws IOException {
    Map<String, String> environment = new HashMap<>(clock.environment());
    environment.put("TXCACHE_QUIET", "1");
    url =
        Launcher.start(
                environment,
                List.of("db", "start", "--dir", folder.toString(), "--port", "" + port))
            .finish()
            .strip();
  }

  String url() {
    return url;
  }

  String urlThrough(Link link) {
    return url.replace(":" + port + "/", ":" + link.port() + "/");
  }

  /** Returns the postmaster, and then its children. */
  List<ProcessHandle> processes() throws IOException {
    ProcessHandle postmaster =
        ProcessHandle.of(Long.parseLong(Files.readAllLines(pidFile()).get(0))).orElseThrow();
    return Stream.concat(Stream.of(postmaster), postmaster.children()).toList();
  }

  List<ProcessHandle> holder() throws Exception {
    List<ProcessHandle> found = new ArrayList<>();
    Waiting.until(
        "the pin holder",
        () -> {
          long pid =
              Sql.query(url, Long.class, "SELECT coalesce(holder_pid, 0) FROM txcache.status()");
          return found.addAll(
              processes().stream().filter(process -> process.pid() == pid).toList());
        });
    return found;
  }

  void kill() throws Exception {
    // Stopped first, so that it starts no child that would be overlooked.
    Signals.whileStopped(processes().subList(0, 1), () -> Signals.kill(processes()));
    Files.delete(pidFile());
  }

  void awaitAnswer() throws Exception {
    Waiting.until("PostgreSQL to answer", () -> Sql.query(url, Boolean.class, "SELECT true"));
  }

  /** Returns a running standby that has stopped receiving. */
  Postgres laggingStandby(Path elsewhere) throws Exception {
    Postgres standby = new Postgres(elsewhere, clock);
    Path home = Files.createDirectories(elsewhere.resolve("cluster"));
    for (String file : List.of("password", "pg-bin")) {
      Files.copy(folder.resolve("cluster/" + file), home.resolve(file));
    }
    new Child(
            Map.of("PGPASSWORD", Files.readString(home.resolve("password"))),
            Path.of(Files.readString(home.resolve("pg-bin")).strip(), "pg_basebackup").toString(),
            "--checkpoint=fast",
            "--no-sync",
            "--no-manifest",
            "--write-recovery-conf",
            "--pgdata=" + home.resolve("data"),
            "--dbname=host=127.0.0.1 user=postgres port=" + port)
        .finish();
    standby.start();
    Sql.execute(standby.url, "ALTER SYSTEM SET primary_conninfo = ''", "SELECT pg_reload_conf()");
    return standby;
  }

  private Path pidFile() {
    return folder.resolve("cluster/data/postmaster.pid");
  }

  /** Ends it as a crash would, without a checkpoint or a word to its clients' transactions. */
  void destroy() throws Exception {
    if (Files.exists(pidFile())) {
      List<ProcessHandle> all = processes();
      Signals.send("QUIT", all.subList(0, 1));
      Signals.awaitEnd(all);
    }
    Launcher.run(List.of("db", "stop", "--dir", folder.toString()));
    FileSystemUtils.deleteRecursively(folder);
  }
}
