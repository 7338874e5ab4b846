package dev.txcache.failover;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.Faults;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** One database, whose link is cut around the message that makes a request commit. */
class CutCommitTest {
  enum Cut {
    BEFORE_IT_ARRIVES,
    AFTER_IT_APPLIES,
    /** It arrives while the coordinator is asking what has become of it. */
    LATE,
    /** It arrives after the caller has been told of a failure. */
    TOO_LATE
  }

  /**
   * Relays to the database. At the first vote it hangs up on the client, and holds the vote back.
   */
  private static final class Cutter implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final AtomicBoolean hasCut = new AtomicBoolean();
    private volatile Callable<Void> deliver;

    Cutter(int port, Cut cut) throws IOException {
      var unused =
          Shop.inBackground(
              () -> {
                while (true) {
                  Socket client = listener.accept();
                  Socket server = new Socket(InetAddress.getLoopbackAddress(), port);
                  sockets.addAll(List.of(client, server));
                  var unusedReplies =
                      Shop.inBackground(
                          () -> server.getInputStream().transferTo(client.getOutputStream()));
                  var unusedRequests = Shop.inBackground(() -> forward(client, server, cut));
                }
              });
    }

    private Void forward(Socket client, Socket server, Cut cut) throws Exception {
      byte[] buffer = new byte[1 << 16];
      for (int length; (length = client.getInputStream().read(buffer)) > 0; ) {
        byte[] message = Arrays.copyOf(buffer, length);
        if (new String(message, UTF_8).contains("mip.vote") && hasCut.compareAndSet(false, true)) {
          deliver =
              () -> {
                server.getOutputStream().write(message);
                return null;
              };
          client.shutdownOutput();
          if (cut == Cut.BEFORE_IT_ARRIVES) {
            server.close();
          }
          return cut == Cut.AFTER_IT_APPLIES ? deliver.call() : null;
        }
        server.getOutputStream().write(message);
      }
      server.close();
      return null;
    }

    @Override
    public void close() throws IOException {
      listener.close();
      for (Socket socket : sockets) {
        socket.close();
      }
    }
  }

  static Stream<?> cuts() {
    return Servers.strategiesWith((Object[]) Cut.values());
  }

  @ParameterizedTest
  @MethodSource("cuts")
  void thereIsOneRowAndTheCallerLearnsTheTruth(Strategy strategy, Cut cut) throws Exception {
    try (Database database = Servers.newSite(strategy);
        Cutter cutter = new Cutter(database.port(), cut)) {
      database.execute("CREATE TABLE payment (payer text)");
      AtomicBoolean isLate = new AtomicBoolean(cut == Cut.LATE);
      DataSource source =
          Faults.around(
              Servers.unpooled(database.urlThrough(cutter.listener.getLocalPort())),
              "main",
              (step, site, connection) -> {
                if (step == Faults.Step.AFTER_READ && isLate.getAndSet(false)) {
                  cutter.deliver.call();
                }
              });
      try (Coordinator coordinator =
          Coordinator.builder()
              .sweeps(false)
              .takeOverAfter(Duration.ofMillis(cut == Cut.LATE ? 5000 : 50))
              .site("main", source)
              .build()) {
        boolean commits = cut == Cut.AFTER_IT_APPLIES || cut == Cut.LATE;
        if (commits) {
          assertThat(pay(coordinator, "first")).isEqualTo("first");
        } else {
          assertThatThrownBy(() -> pay(coordinator, "first")).isInstanceOf(SQLException.class);
          var unused = catchThrowable(cutter.deliver::call);
          assertThat(database.query("SELECT state FROM mip.instances('r')")).isEmpty();
        }
        assertThat(database.query("TABLE payment")).isEqualTo(commits ? "first" : "");
        assertThat(pay(coordinator, "second"))
            .isEqualTo(commits ? "first" : "second")
            .isEqualTo(database.query("TABLE payment"));
      }
    }
  }

  private static String pay(Coordinator coordinator, String payer) throws SQLException {
    return coordinator.run(
        Request.of("r"),
        String.class,
        instance ->
            Sql.query(
                instance.connection(), "INSERT INTO payment VALUES (?) RETURNING payer", payer));
  }
}
