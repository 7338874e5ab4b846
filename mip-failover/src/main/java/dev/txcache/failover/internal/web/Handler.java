package dev.txcache.failover.internal.web;

import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Reader;
import java.io.Writer;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.io.InputStreamResource;
import org.springframework.http.HttpEntity;
import org.springframework.http.HttpHeaders;
import org.springframework.http.ProblemDetail;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseBody;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.context.request.WebRequest;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/**
 * A Spring MVC handler method that runs exactly once.
 *
 * @param writesBody whether it answers with a body, and not with a view
 */
public record Handler(Method method, boolean writesBody, KeySource keySource) {
  /** Where a request's id comes from. */
  public enum KeySource {
    /** The {@code Idempotency-Key} header. */
    HEADER,
    /**
     * The same, but it is also the first argument. Stored requests have that as their id, so it
     * stays the id unless another owner has taken it.
     */
    HEADER_AS_FIRST_ARGUMENT,
    /** The annotation's expression. Such an id is the application's, and the same for all users. */
    EXPRESSION
  }

  private static final List<Class<?>> BODY_TYPES =
      List.of(HttpEntity.class, HttpHeaders.class, ProblemDetail.class, ErrorResponse.class);
  private static final List<Class<?>> SERVLET_TYPES =
      List.of(ServletRequest.class, ServletResponse.class, WebRequest.class, HttpSession.class);
  private static final List<Class<?>> STREAM_TYPES =
      List.of(
          InputStream.class,
          InputStreamResource.class,
          OutputStream.class,
          Reader.class,
          Writer.class);
  private static final List<Class<?>> LATE_TYPES =
      List.of(
          Callable.class,
          DeferredResult.class,
          InputStream.class,
          ResponseBodyEmitter.class,
          StreamingResponseBody.class,
          WebAsyncTask.class);

  /** Returns null if the method is no handler. */
  public static @Nullable Handler of(Method method, Class<?> controller, boolean hasIdExpression) {
    if (!AnnotatedElementUtils.hasAnnotation(method, RequestMapping.class)) {
      return null;
    }
    boolean writesBody =
        AnnotatedElementUtils.hasAnnotation(controller, ResponseBody.class)
            || AnnotatedElementUtils.hasAnnotation(method, ResponseBody.class)
            || isAny(method.getReturnType(), BODY_TYPES)
            || (method.getReturnType() == void.class
                && (AnnotatedElementUtils.hasAnnotation(method, ResponseStatus.class)
                    || takesResponse(method)));
    if (hasIdExpression || !writesBody) {
      return new Handler(method, writesBody, KeySource.EXPRESSION);
    }
    MethodParameter[] parameters = new HandlerMethod(controller, method).getMethodParameters();
    boolean takesKey =
        parameters.length > 0 && IdempotencyKey.HEADER.equalsIgnoreCase(headerOf(parameters[0]));
    return new Handler(
        method, true, takesKey ? KeySource.HEADER_AS_FIRST_ARGUMENT : KeySource.HEADER);
  }

  /** Returns why its reply could not be stored, or its work not be run again, if that is so. */
  public Optional<String> problem() {
    ResolvableType returned = ResolvableType.forMethodReturnType(method);
    Class<?> body =
        (HttpEntity.class.isAssignableFrom(returned.toClass())
                ? returned.as(HttpEntity.class).getGeneric()
                : returned)
            .toClass();
    if (isLate(body)) {
      return Optional.of(
          "must have its whole reply before it commits, so it cannot return a %s."
              .formatted(body.getSimpleName()));
    }
    return Arrays.stream(method.getParameterTypes())
        .filter(type -> isAny(type, STREAM_TYPES))
        .findFirst()
        .map(
            type ->
                "may run more than once, so it cannot take a %s. Take a @RequestBody, and return the reply."
                    .formatted(type.getSimpleName()));
  }

  static boolean isLate(Class<?> body) {
    return isAny(body, LATE_TYPES)
        || Future.class.isAssignableFrom(body)
        || ReactiveAdapterRegistry.getSharedInstance().getAdapter(body) != null;
  }

  static boolean takesResponse(Method method) {
    return Arrays.stream(method.getParameterTypes())
        .anyMatch(ServletResponse.class::isAssignableFrom);
  }

  static boolean isServletObject(MethodParameter parameter) {
    return isAny(parameter.getParameterType(), SERVLET_TYPES);
  }

  /** Returns the name of the header that the parameter takes, or null if it takes none. */
  static @Nullable String headerOf(MethodParameter parameter) {
    RequestHeader header = parameter.getParameterAnnotation(RequestHeader.class);
    if (header == null) {
      return null;
    }
    String name = header.name().isEmpty() ? header.value() : header.name();
    return name.isEmpty() ? parameter.getParameter().getName() : name;
  }

  private static boolean isAny(Class<?> type, List<Class<?>> kinds) {
    return kinds.stream().anyMatch(kind -> kind.isAssignableFrom(type));
  }
}
