package dev.txcache.failover;

/** The id is older than the retention. It may have committed back then, and is not run again. */
public final class RequestExpiredException extends RuntimeException {
  RequestExpiredException(String request) {
    super(
        "Request '%s' is older than the retention of outcomes, and may have committed. Look at its data before you run it with a new id."
            .formatted(request));
  }
}
