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
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.io.InputStreamResource;
import org.springframework.http.HttpEntity;
import org.springframework.http.HttpHeaders;
import org.springframework.http.ProblemDetail;
import org.springframework.ui.Model;
import org.springframework.ui.ModelMap;
import org.springframework.validation.annotation.Validated;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseBody;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.context.request.WebRequest;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.service.annotation.HttpExchange;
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
  static final List<Class<?>> SERVLET_TYPES =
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

  private static final Pattern LIKE_AN_ID = Pattern.compile("(?i)request.?id|idempoten");

  /** Returns null if the method is no handler. */
  public static @Nullable Handler of(Method method, Class<?> controller, boolean hasIdExpression) {
    if (!AnnotatedElementUtils.hasAnnotation(method, RequestMapping.class)
        && !AnnotatedElementUtils.hasAnnotation(method, HttpExchange.class)) {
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
  public Optional<String> problem(Class<?> controller) {
    HandlerMethod mapped = new HandlerMethod(controller, method);
    ResolvableType returned = ResolvableType.forMethodReturnType(method, controller);
    Class<?> body =
        (HttpEntity.class.isAssignableFrom(returned.toClass())
                ? returned.as(HttpEntity.class).getGeneric()
                : returned)
            .toClass();
    if (isLate(body)) {
      return Optional.of(
          "must have its whole reply before it commits, so it cannot return a %s."
              .formatted(body.getSimpleName()));
    } else if (writesBody
        && !AnnotatedElementUtils.hasAnnotation(controller, Validated.class)
        && validatesValue()) {
      return Optional.of(
          "returns no value on a replay, so Spring MVC cannot validate that. Put @Validated on its class.");
    }
    return Arrays.stream(mapped.getMethodParameters())
        .map(this::problemOf)
        .filter(Objects::nonNull)
        .findFirst();
  }

  private boolean validatesValue() {
    MergedAnnotations annotations =
        MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
    return annotations.isPresent("jakarta.validation.Constraint")
        || annotations.isPresent("jakarta.validation.Valid");
  }

  private @Nullable String problemOf(MethodParameter parameter) {
    Class<?> type = parameter.getParameterType();
    String name =
        Objects.requireNonNullElse(headerOf(parameter), parameter.getParameter().getName());
    if (isAny(type, STREAM_TYPES)) {
      return "may run more than once, so it cannot take any %s. Take a @RequestBody, and return the reply."
          .formatted(type.getSimpleName());
    } else if (!writesBody && isAny(type, List.of(Model.class, ModelMap.class))) {
      return "would have no model on a replay. Return a redirect that has all its values, and take no model.";
    } else if ((parameter.hasParameterAnnotation(PathVariable.class)
            || parameter.hasParameterAnnotation(RequestParam.class))
        && MergedAnnotations.from(type).isPresent("jakarta.persistence.Entity")) {
      return "would get its %s from outside its transaction. Take the entity's id, and load it."
          .formatted(type.getSimpleName());
    } else if (keySource == KeySource.HEADER
        && parameter.getParameterIndex() == 0
        && LIKE_AN_ID.matcher(name).find()) {
      return "takes '%s' first, which may be meant as its id. If so, write id = \"#p0\". To use the Idempotency-Key header, move that parameter."
          .formatted(name);
    }
    return null;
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

  static boolean isAny(Class<?> type, List<Class<?>> kinds) {
    return kinds.stream().anyMatch(kind -> kind.isAssignableFrom(type));
  }
}
