package dev.txcache.compatibility.remote;

import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.txcache.TxCache;
import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.util.ReflectionTestUtils;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A method that calls another service is cached only with a maximum age. */
class HttpClientsTest {
  private static final Database DATABASE = Cluster.shared().newDatabase();
  private static final AtomicInteger REPLIES = new AtomicInteger();
  private static HttpServer service;
  private static String url;
  private static ConfigurableApplicationContext context;

  private final Prices prices = context.getBean(Prices.class);

  enum Client {
    REST_TEMPLATE_BUILDER,
    REST_TEMPLATE_BEAN,
    REST_CLIENT_BUILDER,
    REST_CLIENT_BEAN,
    WEB_CLIENT_BUILDER,
    WEB_CLIENT_BEAN,
    WEB_CLIENT_ON_ANOTHER_THREAD,
    WEB_CLIENT_PREPARED_EARLIER,
    HTTP_INTERFACE,
    REST_TEMPLATE_FIELD,
    REST_CLIENT_FIELD,
    WEB_CLIENT_FIELD,
    HTTP_INTERFACE_FIELD;

    String call() {
      return switch (this) {
        // The builder's package differs between Boot's versions.
        case REST_TEMPLATE_BUILDER ->
            ReflectionTestUtils.<RestTemplate>invokeMethod(
                    context.getBean("restTemplateBuilder"), "build")
                .getForObject(url, String.class);
        case REST_TEMPLATE_BEAN ->
            context.getBean(RestTemplate.class).getForObject(url, String.class);
        case REST_CLIENT_BUILDER -> get(context.getBean(RestClient.Builder.class).build());
        case REST_CLIENT_BEAN -> get(context.getBean(RestClient.class));
        case WEB_CLIENT_BUILDER -> get(context.getBean(WebClient.Builder.class).build()).block();
        case WEB_CLIENT_BEAN -> get(context.getBean(WebClient.class)).block();
        case WEB_CLIENT_ON_ANOTHER_THREAD ->
            get(context.getBean(WebClient.class)).subscribeOn(Schedulers.boundedElastic()).block();
        case WEB_CLIENT_PREPARED_EARLIER -> (String) context.getBean(Mono.class).block();
        case HTTP_INTERFACE -> context.getBean(Rates.class).rate();
        case REST_TEMPLATE_FIELD -> Gateway.TEMPLATE.getForObject(url, String.class);
        case REST_CLIENT_FIELD -> get(context.getBean(Gateway.class).rest);
        case WEB_CLIENT_FIELD -> get(context.getBean(Gateway.class).web).block();
        case HTTP_INTERFACE_FIELD -> context.getBean(Gateway.class).rates.rate();
      };
    }
  }

  private static String get(RestClient client) {
    return client.get().uri(url).retrieve().body(String.class);
  }

  private static Mono<String> get(WebClient client) {
    return client.get().uri(url).retrieve().bodyToMono(String.class);
  }

  interface Rates {
    @GetExchange
    String rate();
  }

  @EnableAutoConfiguration
  @EnableCaching
  @Import({Prices.class, Gateway.class})
  static class Application {
    @Bean
    RestTemplate restTemplate() {
      return new RestTemplate();
    }

    @Bean
    RestClient restClient() {
      return RestClient.create();
    }

    @Bean
    WebClient webClient() {
      return WebClient.create();
    }

    @Bean
    Mono<String> prepared(WebClient client) {
      return get(client);
    }

    @Bean
    Rates rates() {
      return newRates();
    }
  }

  private static Rates newRates() {
    return HttpServiceProxyFactory.builderFor(RestClientAdapter.create(RestClient.create(url)))
        .build()
        .createClient(Rates.class);
  }

  /** It makes its own clients. */
  static class Gateway {
    static final RestTemplate TEMPLATE = new RestTemplate();

    final RestClient rest = RestClient.create();
    final WebClient web = WebClient.create();
    final Rates rates = newRates();
  }

  static class Prices {
    private final JdbcTemplate jdbc;

    Prices(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @Cacheable("prices")
    public String local() {
      return jdbc.queryForObject("SELECT amount FROM price", String.class);
    }

    @Cacheable("prices")
    public String converted(Client client) {
      return local() + " at " + client.call();
    }

    @Cacheable("aging")
    public String aging(Client client) {
      return converted(client);
    }
  }

  @BeforeAll
  static void start() throws IOException {
    service = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    service.createContext(
        "/",
        exchange -> {
          byte[] reply = String.valueOf(REPLIES.incrementAndGet()).getBytes(UTF_8);
          exchange.sendResponseHeaders(200, reply.length);
          exchange.getResponseBody().write(reply);
          exchange.close();
        });
    service.start();
    url = "http://127.0.0.1:" + service.getAddress().getPort() + "/";
    DATABASE.execute("CREATE TABLE price AS SELECT 1 AS amount");
    context = Apps.start(DATABASE, List.of(Application.class), "txcache.max-age.aging=1h");
  }

  @AfterAll
  static void stop() {
    context.close();
    service.stop(0);
    DATABASE.close();
  }

  @ParameterizedTest
  @EnumSource
  void aReplyIsKeptOnlyInACacheWithAMaximumAge(Client client) {
    DATABASE.execute("UPDATE price SET amount = 1");
    for (int call = 0; call < 2; call++) {
      int next = REPLIES.get() + 1;
      assertThat(assertMiss(() -> prices.converted(client))).isEqualTo("1 at " + next);
    }
    assertThat(context.getBean(TxCache.class).statistics().uncacheable().toString())
        .contains("HTTP", "txcache.max-age");

    assertThat(Apps.loaded(() -> prices.aging(client))).isEqualTo("1 at " + REPLIES.get());
    DATABASE.execute("UPDATE price SET amount = 2");
    assertThat(assertInvalidated(() -> prices.aging(client))).isEqualTo("2 at " + REPLIES.get());
  }

  @Test
  void aCallBesideACacheableMethodCostsItNothing() {
    DATABASE.execute("UPDATE price SET amount = 3");
    Client.REST_CLIENT_BEAN.call();
    assertThat(Apps.loaded(prices::local)).isEqualTo("3");
  }
}
