package dev.txcache.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A cache server, started by the launcher as a user would start it. */
public final class ServerNode extends TierNode {
  public final Map<String, String> environment = new HashMap<>();

  private final int httpPort = Cluster.freePort();
  private final List<Object> options;

  public ServerNode(String databaseUrl, Object... options) {
    this.options = List.of(options);
    environment.put("TXCACHE_DATABASE", databaseUrl);
    // These flags only make it start sooner.
    environment.put("JDK_JAVA_OPTIONS", "-Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  }

  public static ServerNode started(String databaseUrl, Object... options) {
    ServerNode node = new ServerNode(databaseUrl, options);
    node.start();
    return node;
  }

  @Override
  protected Daemon launch() {
    List<Object> command =
        new ArrayList<>(
            List.of(
                Cluster.CHECKOUT.resolve("txcache"),
                "server",
                "--port",
                port,
                "--http-port",
                httpPort));
    command.addAll(options);
    return new Daemon(environment, command).awaitLog("Serving");
  }

  public String url() {
    return "txcache://" + address();
  }

  /** Returns the status, a space and the body. */
  public String get(String path) {
    try {
      HttpURLConnection request =
          (HttpURLConnection)
              URI.create("http://127.0.0.1:" + httpPort + path).toURL().openConnection();
      try (InputStream body =
          request.getResponseCode() == 200 ? request.getInputStream() : request.getErrorStream()) {
        return request.getResponseCode() + " " + new String(body.readAllBytes(), UTF_8);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the sum of a metric's series that have these words among their labels. */
  public long metric(String name, String... labels) {
    List<String> series =
        get("/metrics")
            .lines()
            .filter(
                line ->
                    line.matches("txcache_server_" + name + "[{ ].*")
                        && Arrays.stream(labels).allMatch(line::contains))
            .toList();
    assertThat(series).as(name).isNotEmpty();
    return series.stream()
        .mapToLong(line -> (long) Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }

  @Override
  public long writes() {
    return metric("value_size_bytes_count");
  }
}
