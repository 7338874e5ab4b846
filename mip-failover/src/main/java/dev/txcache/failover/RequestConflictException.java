package dev.txcache.failover;

import org.jspecify.annotations.Nullable;

/**
 * The id belongs to a request with other arguments, sites or type of result. This one has not run.
 */
public final class RequestConflictException extends RuntimeException {
  RequestConflictException(String request, String difference, @Nullable Throwable cause) {
    super(
        "Request id '"
            + request
            + "' is in use with "
            + difference
            + ". Give each request an id of its own.",
        cause);
  }
}
