package dev.txcache.failover.internal.web;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.method.support.HandlerMethodReturnValueHandler;

/**
 * What an {@link Exchange} needs of the application.
 *
 * @param users gives a request's user, or null if it has none
 */
record Mvc(
    Function<HttpServletRequest, @Nullable String> users,
    List<HandlerMethodArgumentResolver> resolvers,
    HandlerMethodReturnValueHandler renderer) {
  /** Returns whether the application makes the argument, so that it may be anything. */
  boolean hasOwnResolver(MethodParameter parameter) {
    return resolvers.stream()
        .filter(resolver -> resolver.supportsParameter(parameter))
        .limit(1)
        .anyMatch(resolver -> !resolver.getClass().getName().startsWith("org.springframework."));
  }
}
