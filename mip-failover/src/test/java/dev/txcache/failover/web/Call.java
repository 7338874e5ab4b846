package dev.txcache.failover.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.context.ApplicationContext;

/** A POST request to a {@link Bank}. */
final class Call {
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private final HttpRequest.Builder request;

  Call(ApplicationContext bank, String path) {
    String port = bank.getEnvironment().getProperty("local.server.port");
    request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
            .POST(HttpRequest.BodyPublishers.noBody());
  }

  Call header(String name, String value) {
    request.header(name, value);
    return this;
  }

  Call key(String key) {
    return header("Idempotency-Key", key);
  }

  Call as(String login) {
    return header(
        "Authorization",
        "Basic "
            + Base64.getEncoder()
                .encodeToString((login.contains(":") ? login : login + ":x").getBytes(UTF_8)));
  }

  Call body(String type, String body) {
    request.POST(HttpRequest.BodyPublishers.ofString(body));
    return header("Content-Type", type);
  }

  Call json(String body) {
    return body("application/json", body);
  }

  HttpResponse<String> send() {
    return HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join();
  }

  /** Asserts that the handler has run. */
  HttpResponse<String> runs() {
    HttpResponse<String> response = send();
    assertThat(response.statusCode()).as(response.body()).isIn(200, 201, 202, 204, 207, 302, 402);
    assertThat(response.headers().firstValue("Idempotent-Replayed")).isEmpty();
    return response;
  }

  void replays(HttpResponse<String> first) {
    HttpResponse<String> replay = send();
    assertThat(replay.body()).isEqualTo(first.body());
    assertThat(replay.statusCode()).isEqualTo(first.statusCode());
    assertThat(replay.headers().firstValue("Idempotent-Replayed")).contains("true");
    assertThat(replay.headers().allValues("X-Trace"))
        .hasSize(1)
        .isNotEqualTo(first.headers().allValues("X-Trace"));
    assertThat(lasting(replay)).isEqualTo(lasting(first));
  }

  private static Map<String, List<String>> lasting(HttpResponse<String> response) {
    Map<String, List<String>> headers = new TreeMap<>(response.headers().map());
    headers.keySet().removeIf(name -> name.matches("(?i)date|x-trace|idempotent-replayed"));
    return headers;
  }

  void fails(int status, String problem) {
    HttpResponse<String> response = send();
    assertThat(response.body())
        .contains("\"type\":\"urn:txcache:problem:" + problem + "\"", "\"status\":" + status);
    assertThat(response.statusCode()).isEqualTo(status);
    assertThat(response.headers().firstValue("Content-Type").orElse(""))
        .startsWith("application/problem+json");
    assertThat(response.headers().firstValue("Retry-After").isPresent())
        .isEqualTo(status == 409 || status == 503);
    assertThat(response.headers().firstValue("Location")).isEmpty();
  }
}
