package dev.txcache.compatibility.underload;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Daemon;
import dev.txcache.testing.Database;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import org.springframework.http.HttpHeaders;

/** The {@link Helpdesk} in a process of its own. */
final class Node implements AutoCloseable {
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final int port = Cluster.freePort();
  private final Daemon daemon;

  Node(Database database) {
    daemon =
        new Daemon(
            Map.of("SPRING_DATASOURCE_URL", database.url()),
            List.of(
                Commands.JAVA,
                "-Xmx512m",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Helpdesk.class.getName(),
                "--server.address=127.0.0.1",
                "--server.port=" + port));
  }

  void awaitStart() {
    daemon.awaitLog("The helpdesk is open");
  }

  /** Returns the body of a request that must succeed. */
  String send(String user, String method, String path) throws IOException, InterruptedException {
    HttpResponse<String> response =
        http.send(
            HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .method(method, HttpRequest.BodyPublishers.noBody())
                .header("Authorization", "Basic " + HttpHeaders.encodeBasicAuth(user, user, UTF_8))
                .build(),
            HttpResponse.BodyHandlers.ofString());
    assertThat(response.statusCode()).as(() -> method + " " + path + "\n" + log()).isEqualTo(200);
    return response.body();
  }

  String log() {
    return daemon.log();
  }

  @Override
  public void close() {
    daemon.close();
  }
}
