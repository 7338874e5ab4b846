package dev.txcache.failover.internal.web;

import jakarta.servlet.http.HttpServletRequest;
import java.util.function.Function;
import org.springframework.core.MethodParameter;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.method.support.HandlerMethodArgumentResolverComposite;
import org.springframework.web.method.support.HandlerMethodReturnValueHandler;

/** What an {@link Exchange} needs of the application. */
record Mvc(
    Function<HttpServletRequest, Caller> callers,
    HandlerMethodArgumentResolverComposite resolvers,
    HandlerMethodReturnValueHandler renderer) {
  /** Returns whether the application makes the argument, so that it may be anything. */
  boolean hasOwnResolver(MethodParameter parameter) {
    HandlerMethodArgumentResolver resolver = resolvers.getArgumentResolver(parameter);
    return resolver != null && !resolver.getClass().getName().startsWith("org.springframework.");
  }
}
