package dev.txcache.failover.internal.protocol;

import org.jspecify.annotations.Nullable;

/**
 * An HTTP request to a handler method. It is passed as the only argument of a request.
 *
 * @param owner its endpoint and its user
 * @param payload all else that a retry must repeat
 * @param asBeanCall how it was stored before requests had owners, or null if it cannot have been
 * @param ownId the id to use instead if another owner has committed this one, or null if that is a
 *     conflict
 * @param waits whether it waits for an instance that is running, or reports that at once
 */
public record HandlerCall(
    String owner,
    String payload,
    @Nullable BeanCall asBeanCall,
    @Nullable String ownId,
    boolean waits) {}
