package dev.txcache.failover.internal.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP request to a handler method. It is passed as the only argument of a request.
 *
 * @param owner its endpoint and its user
 * @param payload all else that a retry must repeat
 * @param inputs the arguments that the handler could change
 * @param asBeanCall how it was stored before requests had owners, or null if it cannot have been
 * @param ownId the id to use instead if another owner has committed this one, or null if that is a
 *     conflict
 * @param waits whether it waits for an instance that is running, or reports that at once
 */
public record HandlerCall(
    String owner,
    String payload,
    List<@Nullable Object> inputs,
    @Nullable BeanCall asBeanCall,
    @Nullable String ownId,
    boolean waits) {}
