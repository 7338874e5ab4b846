package dev.txcache.failover.internal.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationToken;
import org.springframework.security.oauth2.server.resource.introspection.OAuth2IntrospectionAuthenticatedPrincipal;

/** Two logins of one user have the same ids, and two users of one name do not. */
class PrincipalIdsTest {
  record TenantId(String text) {}

  /** With a null uuid, it is like a lazy entity of a closed session. */
  record Tenant(long id, String loadedUuid) {
    public String getUuid() {
      return Objects.requireNonNull(loadedUuid);
    }
  }

  record AppUser(long id, Tenant tenant, Long workspaceId, AppUser lastEditingUser) {}

  record Wrapper(AppUser appUser) {}

  record WithTenantId(TenantId tenantId) {}

  record WithCompany(Tenant company, long visits) {}

  private static Map<String, String> idsOf(Object principal) {
    return PrincipalIds.of(
        UsernamePasswordAuthenticationToken.authenticated(principal, "", List.of()));
  }

  /** Each call is a new token for the same subject. */
  private static Map<String, Object> claims(String name, Object value) {
    return Map.of("sub", "admin", "jti", "" + UUID.randomUUID(), name, value);
  }

  private static Map<String, String> idsOfJwt(String name, Object value) {
    Instant now = Instant.now();
    return PrincipalIds.of(
        new JwtAuthenticationToken(
            new Jwt(
                "" + UUID.randomUUID(),
                now,
                now.plusSeconds(60),
                Map.of("alg", "none"),
                claims(name, value))));
  }

  private static Map<String, String> idsOfOpaqueToken(String name, Object value) {
    return idsOf(new OAuth2IntrospectionAuthenticatedPrincipal(claims(name, value), List.of()));
  }

  private static void assertTellsApart(Function<String, Map<String, String>> login) {
    assertThat(login.apply("a")).isEqualTo(login.apply("a")).isNotEqualTo(login.apply("b"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "iss",
        "tid",
        "tenant",
        "custom:tenant_id",
        "https://example.com/org_id",
        "organization",
        "user_id"
      })
  void aRefreshedTokenIsTheSameCallerAndAnotherTenantsIsNot(String claim) {
    assertTellsApart(tenant -> idsOfJwt(claim, tenant));
    assertTellsApart(tenant -> idsOfOpaqueToken(claim, tenant));
  }

  @Test
  void aTenantMayBeAValueObjectAListOrAMap() {
    assertTellsApart(tenant -> idsOf(new WithTenantId(new TenantId(tenant))));
    assertTellsApart(tenant -> idsOfJwt("organization", List.of(tenant)));
    assertTellsApart(tenant -> idsOfJwt("organization", Map.of(tenant, Map.of())));
    assertThat(idsOfJwt("organization", List.of("a", "b")))
        .isEqualTo(idsOfJwt("organization", List.of("b", "a")));
  }

  @Test
  void anEntityCountsByItsIdWhetherOrNotItIsLoaded() {
    assertThat(idsOf(new WithCompany(new Tenant(1, null), 1)))
        .isEqualTo(idsOf(new WithCompany(new Tenant(1, "loaded"), 2)))
        .isNotEqualTo(idsOf(new WithCompany(new Tenant(2, null), 1)));
  }

  @Test
  void aUserWithAnIdMayChangeAllButThatAndItsTenant() {
    Tenant acme = new Tenant(1, "acme");
    AppUser before = new AppUser(7, acme, null, null);
    assertThat(idsOf(new Wrapper(before)))
        .isEqualTo(idsOf(new Wrapper(new AppUser(7, acme, 5L, before))))
        .isNotEqualTo(idsOf(new Wrapper(new AppUser(8, acme, null, null))))
        .isNotEqualTo(idsOf(new Wrapper(new AppUser(7, new Tenant(2, "globex"), null, null))));
  }
}
