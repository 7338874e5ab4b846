package dev.txcache.failover;

/** Another call is still running the request. Run it again with the same id to get its result. */
public final class RequestInProgressException extends OutcomeUnknownException {
  RequestInProgressException(String request, Exception cause) {
    super(request, cause);
  }
}
