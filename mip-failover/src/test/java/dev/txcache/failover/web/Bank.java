package dev.txcache.failover.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.txcache.failover.RequestConflictException;
import dev.txcache.failover.spring.ExactlyOnce;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import jakarta.persistence.Version;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.URI;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.access.prepost.PostFilter;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.www.BasicAuthenticationFilter;
import org.springframework.stereotype.Controller;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.service.annotation.PostExchange;

/** An application with {@link ExactlyOnce} handlers. Any name logs in, with any password. */
@EnableAutoConfiguration
@EnableMethodSecurity
@Import({Bank.Payments.class, Bank.Forms.class, Bank.CatchAll.class})
class Bank {
  static final String TABLES =
      """
      CREATE TABLE payment (id serial PRIMARY KEY, account int, amount int);
      CREATE TABLE wallet (id int PRIMARY KEY, version int, coins int);
      CREATE TABLE wallet_notes (wallet_id int, notes text)
      """;

  @Entity(name = "wallet")
  static class Wallet {
    @Id public int id;
    @Version public int version;
    public int coins;
    @ElementCollection public List<String> notes;
  }

  /** Each field but the amount would be lost, or differ, on the way to JSON and back. */
  static class Payment {
    public int amount;
    public Instant receivedAt = Instant.now();

    @JsonProperty(access = JsonProperty.Access.READ_ONLY)
    public int id;
  }

  record Receipt(int id, BigDecimal fee) {}

  @RestController
  static class Payments {
    private final JdbcClient jdbc;
    private final EntityManager entities;

    Payments(JdbcClient jdbc, EntityManager entities) {
      this.jdbc = jdbc;
      this.entities = entities;
    }

    @ExactlyOnce
    @Transactional
    @PostMapping("/wallets/{id}")
    public Wallet spend(@PathVariable int id) {
      Wallet wallet = entities.find(Wallet.class, id);
      wallet.coins--;
      return wallet;
    }

    int insert(int account, int amount) {
      int id =
          jdbc.sql("INSERT INTO payment (account, amount) VALUES (?, ?) RETURNING id")
              .params(account, amount)
              .query(Integer.class)
              .single();
      // A test holds this lock to keep a request running.
      jdbc.sql("SELECT pg_advisory_xact_lock_shared(?)").param(account).query().singleRow();
      if (amount < 0) {
        throw new IllegalArgumentException("negative");
      }
      return id;
    }

    @ExactlyOnce
    @PostMapping("/accounts/{account}/payments")
    public ResponseEntity<?> pay(@PathVariable int account, @RequestBody Payment payment) {
      payment.id = insert(account, payment.amount);
      return ResponseEntity.created(URI.create("/payments/" + payment.id))
          .header("X-Tag", "a", "b")
          .body(payment);
    }

    @ExactlyOnce
    @PostExchange("/exchange/{account}")
    public int exchange(@PathVariable int account) {
      return insert(account, 0);
    }

    @ExactlyOnce
    @PostMapping("/doubled")
    public int doubled(@RequestBody Payment payment) {
      payment.amount *= 2;
      return insert(1, payment.amount);
    }

    @ModelAttribute("wallet")
    public Wallet loadedBefore(@RequestParam Optional<Integer> early) {
      return early.map(id -> entities.find(Wallet.class, id)).orElse(null);
    }

    @ExactlyOnce
    @PostMapping("/early/{how}")
    public int early(
        @ModelAttribute(name = "wallet", binding = false) Wallet wallet, @PathVariable String how) {
      switch (how) {
        case "note" -> wallet.notes.add("new");
        case "read" -> {}
        default -> wallet.coins--;
      }
      if (how.equals("merge")) {
        entities.merge(wallet);
      } else if (how.equals("find")) {
        entities.find(Wallet.class, wallet.id);
      }
      return wallet.coins;
    }

    @ExactlyOnce
    @PostMapping("/count")
    @ResponseStatus(HttpStatus.ACCEPTED)
    public int count() {
      return insert(0, 0);
    }

    @ExactlyOnce
    @PostMapping("/nothing")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    public void nothing() {
      insert(0, 0);
    }

    @ExactlyOnce
    @PostMapping("/declined")
    public ProblemDetail declined() {
      return ProblemDetail.forStatusAndDetail(HttpStatus.PAYMENT_REQUIRED, "é" + insert(0, 0));
    }

    @ExactlyOnce
    @PostMapping("/servlet")
    public void servlet(HttpServletRequest request, HttpServletResponse response)
        throws IOException {
      response.addCookie(new Cookie("paid", "" + insert(0, 0)));
      response.setStatus(207);
      response.setContentType("text/plain");
      response.getWriter().print(request.getMethod());
      response.flushBuffer();
    }

    @ExactlyOnce
    @PostMapping("/redirect")
    public void redirect(HttpServletResponse response) throws IOException {
      response.sendRedirect("/payments/" + insert(0, 0));
    }

    @ExactlyOnce
    @PostMapping("/upload")
    public String upload(@RequestParam MultipartFile file) throws IOException {
      return insert(0, 0) + new String(file.getBytes(), UTF_8);
    }

    @ExactlyOnce
    @PostMapping("/stream")
    public int stream(HttpServletRequest request) throws IOException {
      return insert(0, request.getInputStream().read());
    }

    @ExactlyOnce
    @PostMapping("/huge")
    public String huge(@RequestParam int size) {
      insert(0, 0);
      return "x".repeat(size);
    }

    @ExactlyOnce
    @PostMapping("/tenant")
    public int tenant(
        @RequestHeader("X-Tenant") String tenant, @RequestHeader("X-Request-Id") String attempt) {
      return insert(0, 0);
    }

    @ExactlyOnce
    @PostMapping("/guarded")
    @PreAuthorize(
        "@jdbcClient.sql('SELECT 1 FROM payment WHERE amount = 99').query().listOfRows().isEmpty()")
    @PostFilter("filterObject != 'secret'")
    public List<String> guarded() {
      return new ArrayList<>(List.of("secret", "open" + insert(0, 0)));
    }

    @ExactlyOnce
    @PostMapping("/keyed")
    public Receipt keyed(@RequestHeader("Idempotency-Key") String key, @RequestParam int amount) {
      return new Receipt(insert(0, amount), new BigDecimal("1.50"));
    }

    @ExactlyOnce(id = "#order")
    @PostMapping("/orders/{order}")
    public int order(@PathVariable String order) {
      return insert(0, 0);
    }
  }

  @Controller
  static class Forms {
    private final JdbcClient jdbc;

    Forms(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @ExactlyOnce
    @PostMapping("/form")
    public String form(@RequestParam String token) {
      return "redirect:/payments/"
          + jdbc.sql("INSERT INTO payment DEFAULT VALUES RETURNING id")
              .query(Integer.class)
              .single();
    }

    @ExceptionHandler
    ResponseEntity<String> onConflict(RequestConflictException e) {
      return ResponseEntity.status(418).body("own");
    }
  }

  @RestControllerAdvice
  static class CatchAll {
    @ExceptionHandler
    ResponseEntity<String> onError(Exception e) {
      return ResponseEntity.status(
              e instanceof ErrorResponse known
                  ? known.getStatusCode().value()
                  : e instanceof AccessDeniedException ? 403 : 500)
          .body(e.getMessage());
    }
  }

  @Bean
  SecurityFilterChain security(HttpSecurity http) throws Exception {
    AtomicInteger requests = new AtomicInteger();
    return http.csrf(csrf -> csrf.disable())
        .httpBasic(Customizer.withDefaults())
        .authenticationManager(
            given ->
                UsernamePasswordAuthenticationToken.authenticated(given.getName(), "", List.of()))
        .addFilterBefore(
            (request, response, chain) -> {
              ((HttpServletResponse) response)
                  .setHeader("X-Trace", "" + requests.incrementAndGet());
              chain.doFilter(request, response);
            },
            BasicAuthenticationFilter.class)
        .build();
  }

  static ConfigurableApplicationContext start(String url, String... properties) {
    return new SpringApplicationBuilder(Bank.class)
        .properties("spring.datasource.url=" + url, "server.address=127.0.0.1", "server.port=0")
        .run(
            Stream.concat(
                    Stream.of("spring.main.web-application-type=servlet"), Stream.of(properties))
                .map(each -> "--" + each)
                .toArray(String[]::new));
  }

  /** Takes the database's URL, and then properties. */
  public static void main(String[] arguments) {
    start(arguments[0], Arrays.copyOfRange(arguments, 1, arguments.length));
    System.out.println("The bank is open");
  }
}
