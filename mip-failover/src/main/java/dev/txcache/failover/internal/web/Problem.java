package dev.txcache.failover.internal.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.failover.OutcomeUnknownException;
import dev.txcache.failover.RequestConflictException;
import dev.txcache.failover.RequestExpiredException;
import dev.txcache.failover.RequestInProgressException;
import dev.txcache.failover.UnreadableResultException;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;

/** Why a request with an idempotency key has no reply, as RFC 9457 reports that. */
enum Problem {
  KEY_MISSING(
      400,
      false,
      "Idempotency-Key is missing",
      "Send a new key, such as a UUID, in the Idempotency-Key header, and the same key with each retry."),
  KEY_MALFORMED(
      400,
      false,
      "The key is malformed",
      "Send one key, such as a UUID. Idempotency-Key may have 1 to 255 printable ASCII characters, and an id in any other place 112 bytes."),
  KEY_EXPIRED(
      410,
      false,
      "The key has expired",
      "The request may have been carried out long ago. Check that before you send it with a new key."),
  KEY_REUSED(
      422,
      false,
      "The key is already used",
      "A request with another payload or other credentials has this key. A retry must repeat both. Use a new key only for a new request."),
  IN_PROGRESS(
      409,
      true,
      "The request is still in progress",
      "Send it again with the same key to get its reply."),
  OUTCOME_UNKNOWN(
      503,
      true,
      "The outcome is not known",
      "The request may have been carried out. Send it again with the same key to get its reply."),
  REPLY_UNREADABLE(
      500,
      false,
      "The stored reply cannot be read",
      "The request has been carried out. Do not send it with a new key.");

  /** Carries a problem with the key itself. */
  static final class BadKey extends RuntimeException {
    final Problem problem;

    BadKey(Problem problem) {
      super(problem.title);
      this.problem = problem;
    }
  }

  final int status;
  private final boolean isWorthRetrying;
  private final String title;
  private final String detail;

  Problem(int status, boolean isWorthRetrying, String title, String detail) {
    this.status = status;
    this.isWorthRetrying = isWorthRetrying;
    this.title = title;
    this.detail = detail;
  }

  /** Returns null for any error that is not ours. */
  static @Nullable Problem of(Exception error) {
    if (error instanceof BadKey bad) {
      return bad.problem;
    } else if (error instanceof RequestExpiredException) {
      return KEY_EXPIRED;
    } else if (error instanceof RequestConflictException) {
      return KEY_REUSED;
    } else if (error instanceof RequestInProgressException) {
      return IN_PROGRESS;
    } else if (error instanceof OutcomeUnknownException) {
      return OUTCOME_UNKNOWN;
    }
    return error instanceof UnreadableResultException ? REPLY_UNREADABLE : null;
  }

  /** The text is fixed, so that nothing about the database or another caller gets out. */
  void send(HttpServletResponse response) throws IOException {
    String type = "urn:txcache:problem:" + name().toLowerCase(Locale.ROOT).replace('_', '-');
    response.setStatus(status);
    response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
    if (isWorthRetrying) {
      response.setHeader(HttpHeaders.RETRY_AFTER, "1");
    }
    response
        .getOutputStream()
        .write(
            "{\"type\":\"%s\",\"title\":\"%s\",\"status\":%s,\"detail\":\"%s\"}"
                .formatted(type, title, status, detail)
                .getBytes(UTF_8));
  }
}
