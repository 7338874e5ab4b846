package dev.txcache.failover.spring;

import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;

/**
 * Says whose {@code Idempotency-Key} a request has. Declare one as a bean if the name of the
 * request's principal does not tell, as when two tenants can have a user of one name.
 */
@FunctionalInterface
public interface KeyOwnerResolver {
  /**
   * Returns a name that is the same for each retry, on every node, or null for an unknown caller.
   */
  @Nullable String ownerOf(HttpServletRequest request);
}
