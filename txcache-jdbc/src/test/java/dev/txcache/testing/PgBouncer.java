package dev.txcache.testing;

import java.io.IOException;
import java.net.URI;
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

  public PgBouncer(Database database, Path folder, String... moreSettings) throws IOException {
    URI server = URI.create(database.url().substring("jdbc:".length()));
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
            %s = host=127.0.0.1 port=%d dbname=%s %s
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = %d
            unix_socket_dir =
            auth_type = any
            pool_mode = transaction
            ignore_startup_parameters = extra_float_digits
            %s
            %s
            """
                .formatted(
                    database.name(),
                    server.getPort(),
                    database.name(),
                    server.getQuery().replace('&', ' '),
                    port,
                    canTrack ? "max_prepared_statements = 0" : "",
                    String.join("\n", moreSettings)));
    List<Object> command = database.cluster().serverUser();
    command.addAll(List.of(program, settings));
    daemon = new Daemon(Map.of(), command).awaitLog("process up");
    url = database.urlThrough(port);
  }

  public String url() {
    return url;
  }

  @Override
  public void close() {
    daemon.close();
  }
}
