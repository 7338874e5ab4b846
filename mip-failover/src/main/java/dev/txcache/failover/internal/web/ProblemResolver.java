package dev.txcache.failover.internal.web;

import static java.lang.System.Logger.Level.WARNING;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.ControllerAdviceBean;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;

/**
 * Answers the library's exceptions with their {@link Problem}. It yields to an
 * {@code @ExceptionHandler} that names one of them, but not to a catch-all, which would tell a
 * client nothing about retrying.
 */
public final class ProblemResolver implements HandlerExceptionResolver, Ordered {
  private static final System.Logger LOGGER = System.getLogger("dev.txcache.failover");

  private final SingletonSupplier<List<ControllerAdviceBean>> advices;
  private final Map<Class<?>, ExceptionHandlerMethodResolver> resolvers = new ConcurrentHashMap<>();

  public ProblemResolver(ApplicationContext context) {
    advices = SingletonSupplier.of(() -> ControllerAdviceBean.findAnnotatedBeans(context));
  }

  @Override
  public @Nullable ModelAndView resolveException(
      HttpServletRequest request,
      HttpServletResponse response,
      @Nullable Object handler,
      Exception error) {
    // Any other handler may have done more than one request, so a retry of it need not be safe.
    Problem problem =
        error instanceof Problem.BadKey || Exchange.of(request) != null ? Problem.of(error) : null;
    if (problem == null
        || response.isCommitted()
        || (handler instanceof HandlerMethod method
            && hasOwnHandler(method.getBeanType(), error))) {
      return null;
    }
    if (problem.status >= 500) {
      LOGGER.log(WARNING, "Answering a request with status " + problem.status, error);
    }
    try {
      problem.send(response);
    } catch (IOException e) {
      LOGGER.log(System.Logger.Level.DEBUG, "The client has gone", e);
    }
    return new ModelAndView();
  }

  private boolean hasOwnHandler(Class<?> controller, Exception error) {
    return Stream.concat(
            Stream.of(controller),
            advices.obtain().stream()
                .filter(advice -> advice.isApplicableToBeanType(controller))
                .map(ControllerAdviceBean::getBeanType))
        .filter(Objects::nonNull)
        .map(type -> resolvers.computeIfAbsent(type, ExceptionHandlerMethodResolver::new))
        .anyMatch(
            resolver ->
                !Objects.equals(
                    resolver.resolveMethodByExceptionType(error.getClass()),
                    resolver.resolveMethodByExceptionType(RuntimeException.class)));
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE + 1;
  }
}
