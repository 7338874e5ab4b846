package dev.txcache.failover;

import java.lang.reflect.Type;

/**
 * The request has committed, and its stored result does not fit the type that this call asks for.
 */
public final class UnreadableResultException extends RuntimeException {
  UnreadableResultException(String request, Type type, Throwable cause) {
    super(
        "Request '"
            + request
            + "' has committed, and its stored result is no "
            + type.getTypeName()
            + ". Do not run it again under a new id. Ask with the type that it had, or look in your own data.",
        cause);
  }
}
