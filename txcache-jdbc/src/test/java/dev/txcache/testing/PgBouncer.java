package dev.txcache.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;

/**
 * PgBouncer in transaction mode, in front of one database. It does not track prepared statements.
 */
public final class PgBouncer implements AutoCloseable {
  private final Daemon daemon;
  private final String url;

  public PgBouncer(Cluster cluster, Database database, Path folder) throws IOException {
    int port = Cluster.freePort();
    Object program = Commands.require("pgbouncer");
    boolean canTrack =
        !Commands.run(program, "--version").matches("(?s)PgBouncer 1\\.(1?\\d|20)\\..*");
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    Path settings =
        Files.writeString(
            folder.resolve("pgbouncer.ini"),
            """
            [databases]
            %s = %s
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = %d
            unix_socket_dir =
            auth_type = any
            pool_mode = transaction
            ignore_startup_parameters = extra_float_digits
            %s
            """
                .formatted(
                    database.name(),
                    cluster.connectionString(database.name()),
                    port,
                    canTrack ? "max_prepared_statements = 0" : ""));
    List<Object> command = cluster.serverUser();
    command.addAll(List.of(program, settings));
    daemon = new Daemon(Map.of(), command).awaitLog("process up");
    url = database.url().replaceFirst(":\\d+/", ":" + port + "/");
  }

  public String url() {
    return url;
  }

  @Override
  public void close() {
    daemon.close();
  }
}
