package dev.txcache.failover.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.TenantScope;
import dev.txcache.failover.RequestConflictException;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.manual.Realms;
import dev.txcache.failover.spring.ExactlyOnce;
import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Database;
import jakarta.persistence.EntityManager;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.net.http.HttpResponse;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.hibernate.engine.jdbc.connections.spi.AbstractDataSourceBasedMultiTenantConnectionProviderImpl;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.stereotype.Service;

/** Callers whom the application tells apart never get each other's replies, even under one name. */
class CallersTest {
  private static final ThreadLocal<String> TENANT = new ThreadLocal<>();

  private static Database database;
  private static ConfigurableApplicationContext bank;
  private final String key = UUID.randomUUID().toString();

  /** Only {@code lastLogin} differs between two logins of one user. */
  record Member(Office organization, long lastLogin) implements Principal {
    @Override
    public String getName() {
      return "admin";
    }
  }

  record Office(String id, long visits) {}

  /** As the principal of a JWT or of OpenID Connect. */
  record Token(Map<String, Object> claims) implements Principal {
    @Override
    public String getName() {
      return "admin";
    }
  }

  /** The header X-Login has a way to tell tenants apart, and then a tenant. */
  @Import(Ledger.class)
  static class Tenancy {
    @Bean
    TenantScope tenantScope() {
      return () -> Map.of("app.tenant", tenantBy("scope"));
    }

    @Bean
    Filter login() {
      AtomicInteger logins = new AtomicInteger();
      return (request, response, chain) -> {
        TENANT.set(((HttpServletRequest) request).getHeader("X-Login"));
        int login = logins.incrementAndGet();
        Principal user =
            !tenantBy("field").isEmpty()
                ? new Member(new Office(tenantBy("field"), login), login)
                : new Token(
                    Map.of(
                        "iss",
                        tenantBy("issuer"),
                        "https://example.com/org_id",
                        tenantBy("claim"),
                        "jti",
                        login,
                        "exp",
                        login));
        SecurityContextHolder.getContext()
            .setAuthentication(
                UsernamePasswordAuthenticationToken.authenticated(user, "", List.of()));
        try {
          chain.doFilter(request, response);
        } finally {
          TENANT.remove();
        }
      };
    }
  }

  @Service("ledger")
  static class Ledger {
    private final JdbcClient jdbc;
    private final EntityManager entities;

    Ledger(JdbcClient jdbc, EntityManager entities) {
      this.jdbc = jdbc;
      this.entities = entities;
    }

    @ExactlyOnce
    public int pay(String id) {
      return jdbc.sql("INSERT INTO payment DEFAULT VALUES RETURNING id")
          .query(Integer.class)
          .single();
    }

    @ExactlyOnce
    public void openWallet(String id) {
      entities.persist(new Bank.Wallet());
    }
  }

  public static class Resolver implements CurrentTenantIdentifierResolver<String> {
    @Override
    public String resolveCurrentTenantIdentifier() {
      return "tenant_" + tenantBy("hibernate");
    }

    @Override
    public boolean validateExistingCurrentSessions() {
      return false;
    }
  }

  public static class SchemaForEachTenant
      extends AbstractDataSourceBasedMultiTenantConnectionProviderImpl<String> {
    @Override
    protected DataSource selectAnyDataSource() {
      return Servers.unpooled(database.url());
    }

    @Override
    protected DataSource selectDataSource(String tenant) {
      return Servers.unpooled(database.url() + "&currentSchema=" + tenant);
    }
  }

  private static String tenantBy(String way) {
    String login = Objects.toString(TENANT.get(), "");
    return login.startsWith(way + " ") ? login.substring(way.length() + 1) : "";
  }

  private static ConfigurableApplicationContext startWithTenants(String property) {
    return Bank.start(
        database.url(),
        "spring.main.sources=" + Tenancy.class.getName(),
        "spring.jpa.properties.hibernate.tenant_identifier_resolver=" + Resolver.class.getName(),
        property);
  }

  @BeforeAll
  static void start() {
    database = Servers.newSite(Strategy.STOCK);
    database.execute(Bank.TABLES);
    bank = startWithTenants("txcache.failover.sweeps=false");
  }

  @AfterAll
  static void stop() {
    bank.close();
    database.close();
  }

  @AfterEach
  void leaveTenant() {
    TENANT.remove();
  }

  private Call post(ApplicationContext node) {
    return new Call(node, "/count").key(key);
  }

  @ParameterizedTest
  @ValueSource(strings = {"scope", "hibernate", "field", "issuer", "claim"})
  void aNamesakeOfAnotherTenantGetsNoReply(String way) {
    HttpResponse<String> first = post(bank).header("X-Login", way + " a").runs();
    post(bank).header("X-Login", way + " b").fails(422, "key-reused");
    post(bank).header("X-Login", way + " a").replays(first);
  }

  @Test
  void aTenantsHeaderAndALoginCookieCountThoughNoHandlerTakesThem() {
    try (ConfigurableApplicationContext plain = Bank.start(database.url())) {
      HttpResponse<String> first = post(plain).as("admin").header("X-Tenant-ID", "a").runs();
      post(plain).as("admin").header("X-Tenant-ID", "b").fails(422, "key-reused");
      post(plain).as("admin").header("x-tenant-id", "a").replays(first);

      first = post(plain).header("Cookie", "access_token=a; XSRF-TOKEN=1; ai_session=1").runs();
      post(plain)
          .header("Cookie", "access_token=b; XSRF-TOKEN=1; ai_session=1")
          .fails(422, "key-reused");
      post(plain)
          .header("Cookie", "ai_session=2; _hjSession_1=2; author=2; XSRF-TOKEN=2; access_token=a")
          .replays(first);
    }
  }

  @Test
  void aKeyOwnerResolverAloneSaysWhoIsCalling() {
    try (ConfigurableApplicationContext realms =
        startWithTenants("spring.main.sources=" + Realms.class.getName())) {
      HttpResponse<String> first =
          post(realms).header("X-Login", "field a").header("X-Realm", "a").runs();
      post(realms).header("X-Login", "field b").header("X-Realm", "a").replays(first);
      post(realms).header("X-Login", "field a").header("X-Realm", "b").runs();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"scope", "hibernate"})
  void aBeansMethodRepliesOnlyToItsTenant(String way) {
    Ledger ledger = bank.getBean(Ledger.class);
    TENANT.set(way + " a");
    int first = ledger.pay(key);
    assertThat(ledger.pay(key)).isEqualTo(first);
    TENANT.set(way + " b");
    assertThatThrownBy(() -> ledger.pay(key)).isInstanceOf(RequestConflictException.class);
  }

  @Test
  void aResultThatWasStoredWithoutATenantStillReplays() {
    int first;
    try (ConfigurableApplicationContext before =
        Bank.start(database.url(), "spring.main.sources=" + Ledger.class.getName())) {
      first = before.getBean(Ledger.class).pay(key);
    }
    TENANT.set("scope a");
    assertThat(bank.getBean(Ledger.class).pay(key)).isEqualTo(first);
  }

  @Test
  void hibernateDoesNotWriteOutsideItsTenantsSchema() {
    database.execute("CREATE SCHEMA tenant_a CREATE TABLE wallet (LIKE public.wallet)");
    try (ConfigurableApplicationContext schemas =
        startWithTenants(
            "spring.jpa.properties.hibernate.multi_tenant_connection_provider="
                + SchemaForEachTenant.class.getName())) {
      Ledger ledger = schemas.getBean(Ledger.class);
      TENANT.set("hibernate a");
      assertThatThrownBy(() -> ledger.openWallet(key))
          .hasStackTraceContaining("Choose the schema or role in the site's DataSource");
      assertThat(database.query("SELECT count(*) FROM public.wallet")).isEqualTo("0");
      assertThat(ledger.pay(key)).isPositive();
    }
  }
}
