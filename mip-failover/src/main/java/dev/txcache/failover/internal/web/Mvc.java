package dev.txcache.failover.internal.web;

import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.function.Function;
import org.springframework.core.MethodParameter;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.method.support.HandlerMethodReturnValueHandler;

/** What an {@link Exchange} needs of the application. */
record Mvc(
    Function<HttpServletRequest, Caller> callers,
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
