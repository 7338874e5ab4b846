package dev.txcache.failover;

import java.lang.reflect.Type;

/** The request has committed, but its stored result cannot be read as the requested type. */
public final class UnreadableResultException extends RuntimeException {
  UnreadableResultException(String request, Type type, Throwable cause) {
    super(
        "Request '%s' has committed, and its stored result is no %s. Do not run it again under a new id. Ask with the type that it had, or look in your own data."
            .formatted(request, type.getTypeName()),
        cause);
  }
}
