package dev.txcache.failover;

/**
 * The request may have committed, or may yet. Run it again with the same id, here or elsewhere, to
 * get its one result.
 */
public sealed class OutcomeUnknownException extends RuntimeException
    permits RequestInProgressException {
  OutcomeUnknownException(String request, Exception cause) {
    super(
        "The outcome of request '%s' is not known; run it again with the same id. %s"
            .formatted(request, cause.getMessage()),
        cause);
  }
}
