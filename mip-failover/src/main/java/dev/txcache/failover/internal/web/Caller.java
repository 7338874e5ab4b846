package dev.txcache.failover.internal.web;

import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import java.security.Principal;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Who has sent a request.
 *
 * <p>The name is part of the request's id. The marks are only compared, so that if one changes
 * between attempts, the retry is refused and does not run a second time.
 *
 * @param name its user, or empty if it has none
 * @param marks what else tells it from callers of that name. Stored fingerprints depend on these
 */
public record Caller(String name, Map<String, String> marks) {
  private static final Pattern TENANT_HEADER = Pattern.compile("(?i)(.*-)?tenant(-?id)?");

  /**
   * Left out are those of CSRF protection, analytics and AWS's firewall, which change by
   * themselves.
   */
  private static final Pattern LOGIN_COOKIE =
      Pattern.compile(
          "(?i)(?!.*[cx]srf|_[a-z]|ai_|aws-).*(auth(?!or\\b)|jwt|login|session|token).*");

  /** Returns the request's principal, whose name may be unique only within a tenant. */
  public static Caller of(HttpServletRequest request) {
    Principal user = request.getUserPrincipal();
    String name = user == null ? "" : Objects.toString(user.getName(), "");
    Map<String, String> marks = name.isEmpty() ? credentialsOf(request) : PrincipalIds.of(user);
    for (String header : Collections.list(request.getHeaderNames())) {
      if (TENANT_HEADER.matcher(header).matches()) {
        marks.put(header.toLowerCase(Locale.ROOT), request.getHeader(header));
      }
    }
    return new Caller(name, marks);
  }

  /** Takes a name that the application says is unique, or null for an unknown caller. */
  public static Caller named(@Nullable String name, HttpServletRequest request) {
    return name == null || name.isEmpty()
        ? new Caller("", credentialsOf(request))
        : new Caller(name, Map.of());
  }

  boolean isKnown() {
    return !name.isEmpty();
  }

  /** The application may check these itself. */
  private static Map<String, String> credentialsOf(HttpServletRequest request) {
    Map<String, String> marks = new HashMap<>();
    for (String header : List.of("authorization", "x-api-key")) {
      marks.put(header, Objects.toString(request.getHeader(header), ""));
    }
    marks.put("session", Objects.toString(request.getRequestedSessionId(), ""));
    for (Cookie cookie : Objects.requireNonNullElse(request.getCookies(), new Cookie[0])) {
      if (LOGIN_COOKIE.matcher(cookie.getName()).matches()) {
        marks.merge(
            "cookie " + cookie.getName(), cookie.getValue(), (first, next) -> first + ";" + next);
      }
    }
    return marks;
  }
}
