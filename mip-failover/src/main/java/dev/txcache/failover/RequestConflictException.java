package dev.txcache.failover;

import org.jspecify.annotations.Nullable;

/**
 * The id belongs to a request with other arguments or sites, or to another bean or method. This one
 * has not run.
 */
public final class RequestConflictException extends RuntimeException {
  RequestConflictException(String request, @Nullable Throwable cause) {
    super(
        "Request id '%s' is in use with other arguments or sites, or by another bean or method. Give each request an id of its own."
            .formatted(request),
        cause);
  }
}
