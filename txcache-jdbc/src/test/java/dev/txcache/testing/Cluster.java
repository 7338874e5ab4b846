package dev.txcache.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.postgresql.util.PasswordUtil;

/** A real PostgreSQL, started by the launcher as a user would start it. */
public final class Cluster implements AutoCloseable {
  public static final Path CHECKOUT = Path.of(System.getProperty("checkout"));

  /** Who owns the databases of a managed cluster. */
  public static final String OWNER = "app";

  private static final AtomicInteger DATABASES = new AtomicInteger();
  private static Cluster shared;
  private static Cluster sharedManaged;

  /** Stopped clusters that new ones are copied from. */
  private static final Map<Kind, Cluster> TEMPLATES = new EnumMap<>(Kind.class);

  private enum Kind {
    EXTENSION,
    SIBLINGS,
    MANAGED
  }

  private final Path folder;
  private final Thread atExit = new Thread(this::destroy);
  private final Map<String, String> environment = new HashMap<>();
  private int port = freePort();
  private String url;
  private Kind kind = Kind.EXTENSION;
  private Path checkout = CHECKOUT;

  /** Of a template, the last cluster that was copied from it. */
  private Cluster copy;

  /** Returns the one cluster of tests that neither stop nor reconfigure theirs. */
  public static synchronized Cluster shared() {
    if (shared == null) {
      shared = new Cluster().launch();
      // To a query in an open transaction its statistics look like DDL, which would cost a hit.
      shared.admin().execute("ALTER SYSTEM SET autovacuum = off");
      shared.tune();
    }
    return shared;
  }

  /** Returns the like of {@link #shared} that is {@link #managed}. */
  public static synchronized Cluster sharedManaged() {
    if (sharedManaged == null) {
      sharedManaged = new Cluster().managed().launch().tune();
    }
    return sharedManaged;
  }

  public Cluster() {
    try {
      folder = Files.createTempDirectory("txcache-test");
      Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Runtime.getRuntime().addShutdownHook(atExit);
  }

  /** Makes it the server with the sibling patches, built to check its assertions. */
  public Cluster withSiblings() {
    environment.put("TXCACHE_PG_ASSERTIONS", "1");
    kind = Kind.SIBLINGS;
    return this;
  }

  /** Does the same on a given major version. */
  public Cluster withSiblings(int major) {
    environment.put("TXCACHE_MIP_MAJOR", "" + major);
    return withSiblings();
  }

  /** Makes it a server with no extension, whose databases belong to a role that is no superuser. */
  public Cluster managed() {
    kind = Kind.MANAGED;
    return this;
  }

  public boolean isManaged() {
    return kind == Kind.MANAGED;
  }

  /** Has another copy of the project, such as an older one, make and start it. */
  public Cluster from(Path other) {
    checkout = other;
    return this;
  }

  public Cluster start() {
    if (Files.exists(home())
        || !checkout.equals(CHECKOUT)
        || environment.containsKey("TXCACHE_MIP_MAJOR")) {
      return launch();
    }
    return copyTemplate() ? launch() : launch().tune();
  }

  /** Copies have one system identifier, by which sites are told apart, so one lives at a time. */
  private boolean copyTemplate() {
    synchronized (Cluster.class) {
      Cluster template = TEMPLATES.computeIfAbsent(kind, Cluster::newTemplate);
      if (template.copy != null && Files.exists(template.copy.folder)) {
        return false;
      }
      template.copy = this;
      Commands.run("cp", "-a", template.home(), home());
      return true;
    }
  }

  private static Cluster newTemplate(Kind kind) {
    Cluster template =
        switch (kind) {
          case EXTENSION -> new Cluster();
          case SIBLINGS -> new Cluster().withSiblings();
          case MANAGED -> new Cluster().managed();
        };
    template.launch().tune().stop();
    Commands.run("truncate", "--size=0", template.home().resolve("server.log"));
    return template;
  }

  /**
   * Tests connect thousands of times, and SCRAM's usual 4,096 rounds would be most of their work.
   */
  private Cluster tune() {
    if (isManaged()) {
      admin().execute(cheapPassword(OWNER, passwordIn(url)));
    }
    admin()
        .execute(
            cheapPassword("postgres", password()),
            "ALTER SYSTEM SET fsync = off",
            "SELECT pg_reload_conf()");
    return this;
  }

  private static String cheapPassword(String role, String password) {
    String verifier = PasswordUtil.encodeScramSha256(password.toCharArray(), 1, new byte[16]);
    return "ALTER ROLE " + role + " PASSWORD '" + verifier + "'";
  }

  private Cluster launch() {
    List<Object> command =
        new ArrayList<>(List.of(launcher(), "db", "start", "--dir", folder, "--port", port));
    if (kind != Kind.EXTENSION) {
      command.add(isManaged() ? "--managed" : "--mip");
    }
    return start(command);
  }

  /** Starts the same data on the PostgreSQL in another folder. */
  public Cluster startOn(Path bin) {
    return start(
        List.of(launcher(), "db", "start", "--dir", folder, "--port", port, "--pg-bin", bin));
  }

  /** Restarts the same data with the extension of another copy of the project. */
  public void restartFrom(Path other) {
    stop();
    checkout = other;
    start();
  }

  private Cluster start(List<Object> command) {
    List<String> lines = Commands.run(environment, command.toArray()).lines().toList();
    url = lines.get(lines.size() - 1);
    return this;
  }

  public void stop() {
    Commands.run(launcher(), "db", "stop", "--dir", folder);
  }

  /** Stops without a checkpoint, so that the next start recovers from a crash. */
  public void crash() {
    asServer("pg_ctl", "stop", "-w", "-m", "immediate", "-D", data());
  }

  /** Sends SIGKILL to every process of the server. */
  public void kill() {
    long pid = Long.parseLong(Commands.run("head", "-1", data().resolve("postmaster.pid")).strip());
    ProcessHandle postmaster = ProcessHandle.of(pid).orElseThrow();
    Commands.run("bash", "-c", "kill -STOP " + pid);
    List<ProcessHandle> all = new ArrayList<>(postmaster.children().toList());
    all.add(postmaster);
    all.forEach(ProcessHandle::destroyForcibly);
    Polls.soon().until(() -> all.stream().noneMatch(Cluster::hasMemory));
    Commands.run("rm", data().resolve("postmaster.pid"));
  }

  /** One that has ended has none, even before it is reaped. Any user may read this file. */
  private static boolean hasMemory(ProcessHandle process) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/status")).contains("VmSize:");
    } catch (IOException gone) {
      return false;
    }
  }

  /** Sets server settings, given as {@code name = value}, and restarts. */
  public Cluster restartWith(String... settings) {
    for (String setting : settings) {
      admin().execute("ALTER SYSTEM SET " + setting);
    }
    stop();
    return start();
  }

  /** Returns a running standby of this cluster. */
  public Cluster standby() {
    Cluster standby = new Cluster();
    Commands.run("mkdir", standby.home());
    Commands.run("cp", "-p", home().resolve("password"), home().resolve("pg-bin"), standby.home());
    if (isManaged()) {
      Commands.run("cp", "-p", home().resolve("owner-password"), standby.managed().home());
    }
    Commands.run("chown", "--reference", data(), standby.home());
    asServer(
        "pg_basebackup",
        "--checkpoint=fast",
        "--no-sync",
        "--write-recovery-conf",
        "--pgdata=" + standby.data(),
        "--dbname=" + connectionString("postgres"));
    return standby.start();
  }

  /** Restarts on the port of a cluster that has stopped, as a fail-over address would move. */
  public void takePortOf(Cluster other) {
    stop();
    port = other.port;
    start();
  }

  /** Returns what libpq needs to reach a database. */
  public String connectionString(String database) {
    return "host=127.0.0.1 port=%d user=postgres dbname=%s password=%s"
        .formatted(port, database, password());
  }

  /** Returns the superuser's. */
  private String password() {
    return isManaged() ? read(home().resolve("password")) : passwordIn(url);
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String passwordIn(String url) {
    return url.substring(url.lastIndexOf('=') + 1);
  }

  /** Returns what the server is started with, on top of the tests' own environment. */
  public Map<String, String> environment() {
    return environment;
  }

  /** Runs one of PostgreSQL's programs as the owner of the data. */
  public String asServer(String program, Object... arguments) {
    List<Object> command = serverUser();
    command.add(program(program));
    command.addAll(List.of(arguments));
    return Commands.run(command.toArray());
  }

  public Path program(String name) {
    return bin().resolve(name);
  }

  /** Returns what to put before a command that refuses to run as root. */
  public List<Object> serverUser() {
    List<Object> command = new ArrayList<>();
    if (System.getProperty("user.name").equals("root")) {
      String[] owner = Commands.run("stat", "-c", "%u %g", data()).strip().split(" ", 2);
      command.addAll(
          List.of("setpriv", "--reuid", owner[0], "--regid", owner[1], "--clear-groups"));
    }
    return command;
  }

  /** Compiles a C file of the extension's tests into a library that the server can load. */
  public Path library(String name) {
    Path source = CHECKOUT.resolve("pg-patches/txcache/test/" + name + ".c");
    Path library = folder.resolve(name + ".so");
    Path config = bin().resolve("pg_config");
    Commands.run(
        "cc",
        "-shared",
        "-fPIC",
        "-Wall",
        "-Werror",
        "-D_GNU_SOURCE",
        "-isystem" + Commands.run(config, "--includedir-server").strip(),
        "-isystem" + Commands.run(config, "--includedir").strip(),
        "-idirafter" + CHECKOUT.resolve("pg-patches/txcache/src/shim"),
        "-o",
        library,
        source);
    Commands.run("chmod", "755", library);
    return library;
  }

  public Path data() {
    return home().resolve("data");
  }

  public String log() {
    return Commands.run("cat", home().resolve("server.log"));
  }

  public Database admin() {
    return asSuperuser("postgres");
  }

  /** Returns a database as its owner reaches it. */
  public Database database(String name) {
    return new Database(this, name, address() + name + url.substring(url.indexOf('?')));
  }

  public Database asSuperuser(String name) {
    return new Database(this, name, address() + name + "?user=postgres&password=" + password());
  }

  private String address() {
    return url.substring(0, url.lastIndexOf('/') + 1);
  }

  /** Returns a new database, with the extension unless managed. Closing it drops it. */
  public Database newDatabase() {
    String name = "test_" + DATABASES.incrementAndGet();
    String owner = isManaged() ? OWNER : "postgres";
    admin().execute("CREATE DATABASE " + name + " OWNER " + owner + " STRATEGY FILE_COPY");
    return database(name);
  }

  private Path home() {
    return folder.resolve("cluster");
  }

  public Path bin() {
    return Path.of(Commands.run("cat", home().resolve("pg-bin")).strip());
  }

  private Path launcher() {
    return checkout.resolve("txcache");
  }

  public static int freePort() {
    return Ports.reserve();
  }

  private void destroy() {
    if (Files.exists(home().resolve("pg-bin"))) {
      stop();
    }
    Commands.run("rm", "-rf", folder);
  }

  @Override
  public void close() {
    Runtime.getRuntime().removeShutdownHook(atExit);
    destroy();
  }
}
