package dev.txcache.spring.internal.web;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.source.Token;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.http.ResponseCookie;
import org.springframework.web.filter.OncePerRequestFilter;
import org.springframework.web.util.WebUtils;

/**
 * Gives a client the freshness token of what its request committed, and honours the one that it
 * sends back. So a client sees its own writes, whichever node it reaches.
 */
public final class TokenFilter extends OncePerRequestFilter implements Ordered {
  private static final String HEADER = "TxCache-Token";
  private static final String COOKIE = "txcache-token";
  private static final String SET_COOKIE = "Set-Cookie";

  private final Duration cookieAge;

  public TokenFilter(Duration cookieAge) {
    this.cookieAge = cookieAge;
  }

  /** Ahead of security and sessions, whose look-ups may be cached too. */
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE + 10;
  }

  @Override
  protected void doFilterInternal(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    ThreadState thread = ThreadState.current();
    AtomicReference<@Nullable Token> committed = new AtomicReference<>();
    // At each commit, because a redirect or a flush can close the headers at any time.
    Consumer<Token> outer =
        thread.observeCommits(
            commit -> send(request, response, requireNonNull(committed.updateAndGet(commit::and))));
    try {
      thread.withFreshness(
          ThreadState.UNSTATED,
          received(request),
          () -> {
            chain.doFilter(request, response);
            return null;
          });
    } catch (IOException | ServletException | RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new ServletException(e);
    } finally {
      thread.observeCommits(outer);
    }
  }

  private static @Nullable Token received(HttpServletRequest request) {
    String header = request.getHeader(HEADER);
    Cookie cookie = WebUtils.getCookie(request, COOKIE);
    Token token = cookie == null ? null : Token.parse(String.valueOf(cookie.getValue()));
    return header == null ? token : Token.parse(header).and(token);
  }

  private void send(HttpServletRequest request, HttpServletResponse response, Token token) {
    if (response.isCommitted()) {
      return;
    }
    List<String> others =
        response.getHeaders(SET_COOKIE).stream()
            .filter(each -> !each.startsWith(COOKIE + "="))
            .toList();
    ResponseCookie cookie =
        ResponseCookie.from(COOKIE, token.toString())
            .path("/")
            .httpOnly(true)
            .secure(request.isSecure())
            .sameSite("Lax")
            .maxAge(cookieAge)
            .build();
    response.setHeader(HEADER, token.toString());
    response.setHeader(SET_COOKIE, cookie.toString());
    others.forEach(each -> response.addHeader(SET_COOKIE, each));
  }
}
