package dev.txcache.failover;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * What a request does. It may run on several nodes at once, and several times in one call, so it
 * should have effects only through the instance's connections.
 *
 * @param <T> its result, which is stored as JSON
 * @param <E> what it throws besides {@link SQLException}
 */
@FunctionalInterface
public interface Work<T extends @Nullable Object, E extends Exception> {
  /** Returns to ask for a commit, or throws to roll back. */
  T run(Instance instance) throws E, SQLException;
}
