package dev.txcache.server;

import static dev.txcache.server.Clients.SOON;
import static dev.txcache.server.Clients.TAGS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.tier.ServerConnection;
import dev.txcache.internal.tier.TierUrl;
import dev.txcache.internal.tier.Trust;
import dev.txcache.testing.App;
import dev.txcache.testing.Polls;
import dev.txcache.testing.ServerNode;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.net.ssl.SSLSocketFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * Clients that stop halfway, in numbers whose buffers would take many times the server's memory.
 */
class StalledClientsTest {
  private static final int LARGE = 1_000_000;

  @RegisterExtension final App app = App.with(Nodes.ACCOUNTS);

  private final Clients clients = new Clients(app);
  private final List<Socket> stalled = new ArrayList<>();
  private ServerNode server;
  private SSLSocketFactory tls;

  @AfterEach
  void stop() throws IOException {
    for (Socket socket : stalled) {
      socket.close();
    }
    server.close();
  }

  @Test
  void theyAreDroppedAndOthersAreServed() throws Exception {
    start();
    stallAndServe(100);

    int httpPort =
        URI.create(server.daemon().log().replaceFirst("(?s).*(http://\\S+).*", "$1")).getPort();
    for (int i = 0; i < 200; i++) {
      stalled.add(Clients.socket(httpPort));
      send(stalled.get(stalled.size() - 1), "GET /metrics HTTP/1.1\r\nX: ".getBytes(UTF_8));
    }
    assertThat(server.get("/health")).isEqualTo("200 UP\n");
  }

  @Test
  @Tag("slow")
  void soTooOverTlsAndOnSeveralThreads(@TempDir Path folder) throws Exception {
    Certificates own = Certificates.in(folder, "server");
    tls = Trust.sockets(own.certificate());
    start("--tls-cert", own.certificate(), "--tls-key", own.key(), "--threads", 2);
    stallAndServe(40);
  }

  private void start(Object... options) {
    server = new ServerNode(app.database.url(), options);
    server.environment.merge(
        "JDK_JAVA_OPTIONS", " -Xmx96m -XX:MaxDirectMemorySize=48m", String::concat);
    server.start();
  }

  private void stallAndServe(int ofEachKind) throws Exception {
    byte[] put = clients.putFrame(2, clients.version(TAGS, LARGE)).array();
    byte[] mostOfAFrame = Arrays.copyOf(put, put.length - 1);
    try (ServerConnection good = connect()) {
      clients.put(good, 1, TAGS, LARGE);
      for (int i = 0; i < ofEachKind; i++) {
        send(greeted(), mostOfAFrame);
        Socket deaf = greeted();
        for (int request = 0; request < 8; request++) {
          send(deaf, clients.lookups(1).array());
        }
        if (i % 20 == 0) {
          assertThat(Clients.skipHit(good.exchange(clients.lookups(1), SOON))).isGreaterThan(LARGE);
        }
      }
    }
    try (ServerConnection late = connect()) {
      Polls.soon().until(() -> server.metric("refusals_total") > 2 * ofEachKind - 12);
      clients.put(late, 3, TAGS, LARGE);
      assertThat(Clients.skipHit(late.exchange(clients.lookups(3), SOON))).isGreaterThan(LARGE);
    }
    assertThat(server.metric("buffer_bytes")).isBetween(0L, server.metric("buffer_max_bytes"));
    assertThat(server.daemon().log()).doesNotContain("MemoryError");
    assertThat(server.metric("refusals_total", "no_room")).isPositive();
    assertThat(server.get("/health")).isEqualTo("200 UP\n");
  }

  private ServerConnection connect() throws IOException {
    return ServerConnection.open(new TierUrl.Host("127.0.0.1", server.port), tls, "");
  }

  private Socket greeted() throws IOException {
    Socket plain = Clients.socket(server.port);
    plain.setTcpNoDelay(true);
    stalled.add(plain);
    return Clients.greet(
        tls == null ? plain : tls.createSocket(plain, "127.0.0.1", server.port, true));
  }

  private static void send(Socket socket, byte[] bytes) {
    try {
      socket.getOutputStream().write(bytes);
    } catch (IOException e) {
      // The server has dropped it already.
    }
  }
}
