package dev.txcache.failover.internal.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call of a Spring bean's method. It is passed as the only argument of a request.
 *
 * @param tenant empty if the application declares none
 */
public record BeanCall(
    String bean, String signature, List<@Nullable Object> arguments, String tenant) {}
