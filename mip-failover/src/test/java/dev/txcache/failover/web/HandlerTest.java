package dev.txcache.failover.web;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;

/** {@code @ExactlyOnce} on Spring MVC handlers, as an HTTP client sees it. */
class HandlerTest {
  private static final String PAY = "/accounts/1/payments";
  private static final String FIVE = "{\"amount\":5,\"receivedAt\":\"2020-01-01T00:00:00Z\"}";

  private static Database database;
  private static ConfigurableApplicationContext bank;
  private final String key = UUID.randomUUID().toString();

  @BeforeAll
  static void start() {
    database = Servers.newSite(Strategy.STOCK);
    database.execute(Bank.TABLES);
    bank =
        Bank.start(
            database.url(), "txcache.failover.take-over-after=1h", "txcache.failover.sweeps=false");
  }

  @AfterAll
  static void stop() {
    bank.close();
    database.close();
  }

  @BeforeEach
  void forget() {
    database.execute(
        "TRUNCATE payment, wallet, wallet_notes, mip.outcome, mip.horizon RESTART IDENTITY");
  }

  private Call post(String path) {
    return new Call(bank, path).key(key);
  }

  private static void assertPayments(int count) {
    assertThat(database.query("SELECT count(*) FROM payment")).isEqualTo("" + count);
  }

  @Test
  void aReplayHasTheSameStatusHeadersAndBody() {
    HttpResponse<String> first = post(PAY).json("{\"amount\":5}").runs();
    assertThat(first.statusCode()).isEqualTo(201);
    assertThat(first.body()).contains("\"id\":1", "\"amount\":5");
    assertThat(first.headers().map())
        .containsEntry("location", List.of("/payments/1"))
        .containsEntry("x-tag", List.of("a", "b"))
        .containsEntry("content-type", List.of("application/json"))
        .containsKey("x-frame-options");
    post(PAY).json("{\"amount\":5}").replays(first);
    assertPayments(1);
  }

  @ParameterizedTest
  @CsvSource({
    "/count, 202, 1",
    "/nothing, 204, ''",
    "/declined, 402, é1",
    "/servlet, 207, POST",
    "/redirect, 302, ''",
    "/orders/7, 200, 1",
    "/keyed?amount=1, 200, 1.50"
  })
  void everyWayToAnswerIsReplayed(String path, int status, String body) {
    HttpResponse<String> first = post(path).runs();
    assertThat(first.statusCode()).isEqualTo(status);
    assertThat(first.body()).contains(body);
    assertThat(first.headers().allValues("Set-Cookie"))
        .isEqualTo(path.equals("/servlet") ? List.of("paid=1") : List.of());
    post(path).replays(first);
    assertPayments(1);
  }

  @Test
  void anEntityIsRenderedAfterItsFlushWithItsLazyParts() {
    database.execute(
        "INSERT INTO wallet VALUES (1, 0, 10); INSERT INTO wallet_notes VALUES (1, 'lazy')");
    HttpResponse<String> first = post("/wallets/1").runs();
    assertThat(first.body()).contains("\"version\":1", "\"coins\":9", "[\"lazy\"]");
    post("/wallets/1").replays(first);
    assertThat(database.query("SELECT version, coins FROM wallet")).isEqualTo("1,9");
  }

  @Test
  void aChangeToAnEntityFromBeforeTheHandlerIsSavedOrRefused() {
    database.execute("INSERT INTO wallet VALUES (1, 0, 10)");
    for (String how : List.of("change", "note", "find")) {
      assertThat(post("/early/" + how + "?early=1").send().body())
          .as(how)
          .contains("would be lost");
    }
    new Call(bank, "/early/read?early=1").key("another").runs();
    post("/early/merge?early=1").replays(post("/early/merge?early=1").runs());
    assertThat(database.query("SELECT coins FROM wallet")).isEqualTo("9");
  }

  @Test
  void aKeyAndItsJsonMayBeWrittenOtherwise() {
    HttpResponse<String> first = new Call(bank, PAY).key("a\"b").json(FIVE).runs();
    for (String same : List.of("\"a\\\"b\"", "\"a\\\"b\";v=1", "a\"b ")) {
      new Call(bank, PAY)
          .key(same)
          .json("{ \"receivedAt\": \"2020-01-01T00:00:00Z\",\n \"amount\": 5 }")
          .replays(first);
    }
    new Call(bank, PAY).key("k".repeat(255)).json(FIVE).runs();
    new Call(bank, "/keyed?amount=1").key("k".repeat(255)).runs();
  }

  @Test
  void aMissingOrMalformedKeyIsRefused() {
    new Call(bank, PAY).json(FIVE).fails(400, "key-missing");
    new Call(bank, "/keyed?amount=1").fails(400, "key-missing");
    for (String bad :
        List.of("", "\"\"", "\"open", "\"a\"b", "\"a\\b\"", "a\tb", "k".repeat(256))) {
      new Call(bank, PAY).key(bad).json(FIVE).fails(400, "key-malformed");
    }
    post(PAY).key("second").json(FIVE).fails(400, "key-malformed");
    post("/orders/" + "7".repeat(113)).fails(400, "key-malformed");
    assertPayments(0);
  }

  @Test
  void anotherPayloadIsRefused() {
    post(PAY).json(FIVE).runs();
    post(PAY).json("{\"amount\":6}").fails(422, "key-reused");
    post(PAY + "?x=1").json(FIVE).fails(422, "key-reused");
    post("/accounts/2/payments").json(FIVE).fails(422, "key-reused");

    HttpResponse<String> first =
        post("/tenant").as("ann").header("X-Tenant", "a").header("X-Request-Id", "1").runs();
    post("/tenant").as("ann").header("X-Tenant", "a").header("X-Request-Id", "2").replays(first);
    post("/tenant")
        .as("ann")
        .header("X-Tenant", "b")
        .header("X-Request-Id", "1")
        .fails(422, "key-reused");
    assertPayments(2);
  }

  @Test
  void anUploadIsComparedByItsContent() {
    HttpResponse<String> first = upload("one", "text").runs();
    upload("two", "text").replays(first);
    upload("one", "other").fails(422, "key-reused");
  }

  private Call upload(String boundary, String content) {
    return post("/upload")
        .body(
            "multipart/form-data; boundary=" + boundary,
            "--%1$s\r\nContent-Disposition: form-data; name=\"file\"; filename=\"f\"\r\n\r\n%2$s\r\n--%1$s--\r\n"
                .formatted(boundary, content));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/count", "/keyed?amount=1", "/exchange/1"})
  void aKeyBelongsToItsUserAndItsEndpoint(String path) {
    HttpResponse<String> ann = post(path).as("ann").runs();
    HttpResponse<String> bob = post(path).as("bob").runs();
    HttpResponse<String> nobody = post(path).runs();
    post("/nothing").as("ann").runs();
    post(path).as("ann:new password").replays(ann);
    post(path).as("bob").replays(bob);
    post(path).replays(nobody);
    post(path)
        .header("Authorization", "Bearer that the application checks itself")
        .fails(422, "key-reused");
    assertPayments(4);
  }

  @Test
  void anIdOfTheApplicationsRunsOnceForAllUsersAndRepliesToOne() {
    new Call(bank, "/orders/7").as("ann").runs();
    new Call(bank, "/orders/7").as("bob").fails(422, "key-reused");

    HttpResponse<String> form = new Call(bank, "/form?token=t").as("ann").runs();
    assertThat(new Call(bank, "/form?token=t").as("ann").send().headers().allValues("Location"))
        .isEqualTo(form.headers().allValues("Location"))
        .hasSize(1);
    assertThat(new Call(bank, "/form?token=t").as("bob").send().body()).isEqualTo("own");
    assertPayments(2);
  }

  @Test
  void whatABeansMethodHasStoredIsReplayed() {
    Bank.Payments payments = bank.getBean(Bank.Payments.class);
    payments.keyed(key, 5);
    HttpResponse<String> replay = post("/keyed?amount=5").as("ann").send();
    assertThat(replay.body()).isEqualTo("{\"id\":1,\"fee\":1.50}");
    assertThat(replay.headers().firstValue("Idempotent-Replayed")).contains("true");
    post("/keyed?amount=6").as("ann").fails(422, "key-reused");
    assertThatThrownBy(() -> payments.pay(1, new Bank.Payment()))
        .hasMessageContaining("only Spring MVC can call it");
    assertPayments(1);
  }

  @Test
  void methodSecurityGuardsAReplayAndFiltersWhatIsStored() {
    HttpResponse<String> first = post("/guarded").as("ann").runs();
    assertThat(first.body()).isEqualTo("[\"open1\"]");
    post("/guarded").as("ann").replays(first);
    database.execute("INSERT INTO payment (amount) VALUES (99)");
    assertThat(post("/guarded").as("ann").send().statusCode()).isEqualTo(403);
  }

  @Test
  void anExpiredKeyIsRefusedAndATimedOneLeavesNoRow() {
    String timed = Request.newId().toString();
    post("/count").runs();
    new Call(bank, "/count").key(timed).runs();
    database.execute("SELECT mip.purge(now(), '{main}', '{}')");
    post("/count").fails(410, "key-expired");
    new Call(bank, "/count").key(timed).fails(410, "key-expired");
    assertThat(database.query("SELECT count(*) FROM mip.outcome")).isEqualTo("1");
    assertPayments(2);
  }

  @Test
  void aRequestInProgressIsReportedAtOnce() throws SQLException {
    CompletableFuture<HttpResponse<String>> first;
    try (Connection holder = database.connect()) {
      Sql.execute(holder, "SELECT pg_advisory_lock(1)");
      first = Shop.inBackground(() -> post(PAY).json(FIVE).runs());
      Servers.awaitSessions(database, "wait_event = 'advisory'", 1);
      post(PAY).json(FIVE).fails(409, "in-progress");
      assertThat(first).isNotDone();
    }
    post(PAY).json(FIVE).replays(first.join());
    assertThat(bank.getBean(Coordinator.class).statistics().inProgress()).isPositive();
    assertPayments(1);
  }

  @Test
  void aTakeoverRunsTheHandlerAgainOnlyOnUnchangedArguments() throws SQLException {
    try (ConfigurableApplicationContext hasty =
        Bank.start(database.url(), "txcache.failover.take-over-after=1ms")) {
      assertThat(statusesOfRetries(hasty, PAY)).endsWith(201).doesNotContain(503);
      assertThat(statusesOfRetries(hasty, "/doubled")).endsWith(503, 200);
      assertThat(database.query("SELECT amount FROM payment ORDER BY id")).isEqualTo("5;10");
    }
  }

  /** The original's node has hung, with the request's lock. */
  private List<Integer> statusesOfRetries(ApplicationContext node, String path)
      throws SQLException {
    String ownKey = UUID.randomUUID().toString();
    new Call(node, path).key(ownKey).json(FIVE).runs();
    String id = database.query("DELETE FROM mip.outcome RETURNING request");
    database.execute("DELETE FROM payment WHERE id = (SELECT max(id) FROM payment)");
    List<Integer> statuses = new ArrayList<>();
    Connection hung = database.connect();
    try {
      Sql.execute(hung, "BEGIN", "SELECT mip.begin('" + id + "')");
      soon()
          .until(
              () -> {
                statuses.add(new Call(node, path).key(ownKey).json(FIVE).send().statusCode());
                return statuses.get(statuses.size() - 1) < 300;
              });
    } finally {
      hung.abort(Runnable::run);
    }
    database.execute("DELETE FROM mip.outcome");
    return statuses;
  }

  @Test
  void anUnknownOutcomeAsksForARetry() throws IOException {

    try (Link relay = new Link(database.port());
        ConfigurableApplicationContext far =
            Bank.start(
                database.urlThrough(relay.port()),
                "spring.datasource.hikari.connection-timeout=250")) {
      database.execute(
          """
          CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
          CREATE CONSTRAINT TRIGGER pause AFTER INSERT ON payment INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pause()""");
      CompletableFuture<Void> cut =
          Shop.inBackground(
              () -> {
                Servers.awaitSessions(database, "wait_event = 'PgSleep'", 1);
                relay.goDown();
                return null;
              });
      new Call(far, PAY).key(key).json(FIVE).fails(503, "outcome-unknown");
      cut.join();
    } finally {
      database.execute("DROP FUNCTION pause CASCADE");
    }
    assertThat(post(PAY).json(FIVE).send().headers().firstValue("Idempotent-Replayed"))
        .contains("true");
    assertPayments(1);
  }

  @Test
  void aFailureRollsBackAndLeavesTheKeyFree() {
    assertThat(post(PAY).json("{\"amount\":-1}").send().body()).isEqualTo("negative");
    assertThat(post(PAY).header("Accept", "image/png").json(FIVE).send().statusCode())
        .isEqualTo(406);
    assertThat(post("/stream").send().body()).contains("must take its body as a @RequestBody");
    assertThat(post("/huge?size=184321").send().body()).contains("can have 184320 bytes");
    assertPayments(0);
    post(PAY).json(FIVE).runs();
    post("/huge?size=184320").replays(post("/huge?size=184320").runs());
  }
}
