package dev.txcache.failover.spring;

import static java.util.stream.Collectors.joining;

import dev.txcache.failover.Request;
import dev.txcache.failover.internal.json.ResultJson;
import dev.txcache.failover.internal.json.StorableTypes;
import dev.txcache.failover.internal.web.Handler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.expression.Expression;
import org.springframework.expression.ParseException;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.util.ClassUtils;

/**
 * A method with {@link ExactlyOnce}, validated when its bean is created.
 *
 * @param signature identifies the method in fingerprints, and is the same on every node
 * @param handler null unless it is a Spring MVC handler
 */
record ExactlyOnceMethod(
    Method method,
    String signature,
    ExactlyOnce annotation,
    Expression id,
    Type resultType,
    @Nullable Handler handler) {
  private static final String FIRST_ARGUMENT = "#p0";
  private static final boolean HAS_MVC =
      ClassUtils.isPresent(
              "org.springframework.web.servlet.DispatcherServlet",
              ExactlyOnceMethod.class.getClassLoader())
          && ClassUtils.isPresent(
              "jakarta.servlet.Servlet", ExactlyOnceMethod.class.getClassLoader());
  private static final ParameterNameDiscoverer NAMES = new DefaultParameterNameDiscoverer();

  /** Returns null if the method lacks the annotation. */
  static @Nullable ExactlyOnceMethod of(Method called, Class<?> targetClass) {
    Method method = AopUtils.getMostSpecificMethod(called, targetClass);
    ExactlyOnce annotation = AnnotatedElementUtils.findMergedAnnotation(method, ExactlyOnce.class);
    if (annotation == null) {
      return null;
    }
    if ((method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) != 0) {
      throw misuse(
          method, "must not be private, static or final, since Spring could not intercept it.");
    }
    boolean hasId = !annotation.id().isEmpty();
    Handler handler = HAS_MVC ? Handler.of(method, targetClass, hasId) : null;
    if (method.getParameterCount() == 0 && !hasId && !needsHeader(handler)) {
      throw misuse(method, "needs a request id: its first argument, or an expression in 'id'.");
    }
    Class<?> returned = method.getReturnType();
    if (Future.class.isAssignableFrom(returned)
        || ReactiveAdapterRegistry.getSharedInstance().getAdapter(returned) != null
        || CompletionStage.class.isAssignableFrom(returned)) {
      throw misuse(
          method,
          "must do its work before it returns, so it cannot return a %s."
              .formatted(returned.getSimpleName()));
    }
    Type resultType =
        returned == void.class ? Object.class : ResultJson.resultTypeOf(method, targetClass);
    Optional<String> problem =
        Optional.ofNullable(handler).flatMap(each -> each.problem(targetClass));
    if (problem.isEmpty() && (handler == null || !handler.writesBody())) {
      problem =
          StorableTypes.problemOf(resultType)
              .map("must return what can go to JSON and back, as a record does: %s"::formatted);
    }
    if (problem.isPresent()) {
      throw misuse(method, problem.get());
    }
    try {
      Expression id =
          new SpelExpressionParser().parseExpression(hasId ? annotation.id() : FIRST_ARGUMENT);
      return new ExactlyOnceMethod(
          method, signature(method, targetClass), annotation, id, resultType, handler);
    } catch (ParseException | IllegalArgumentException e) {
      throw misuse(method, "has an id that is no expression: " + e.getMessage());
    }
  }

  /** The signature includes the bean's class, since two beans can inherit one method. */
  private static String signature(Method method, Class<?> targetClass) {
    Class<?> owner =
        Proxy.isProxyClass(targetClass)
            ? method.getDeclaringClass()
            : ClassUtils.getUserClass(targetClass);
    return Arrays.stream(method.getParameterTypes())
        .map(Class::getTypeName)
        .collect(joining(",", owner.getName() + "." + method.getName() + "(", ")"));
  }

  private static boolean needsHeader(@Nullable Handler handler) {
    return handler != null && handler.keySource() == Handler.KeySource.HEADER;
  }

  String idOf(MethodInvocation call) {
    if (needsHeader(handler)) {
      throw misuse(
          method,
          "takes its id from the Idempotency-Key header, so only Spring MVC can call it. To use an argument, name that in 'id'.");
    }
    Object value =
        id.getValue(
            new MethodBasedEvaluationContext(call.getThis(), method, call.getArguments(), NAMES));
    if (!(value instanceof CharSequence
        || value instanceof UUID
        || value instanceof Long
        || value instanceof Integer)) {
      String found = value == null ? "null" : "a " + value.getClass().getName();
      throw new IllegalArgumentException(
          "%s needs a text, UUID or whole number as its request id, but %s is %s."
              .formatted(name(method), id.getExpressionString(), found));
    }
    return value.toString();
  }

  Request atItsSites(Request request) {
    return annotation.sites().length == 0 ? request : request.at(annotation.sites());
  }

  /** Returns the sites that the method uses. Throws if it names one that does not exist. */
  Collection<String> resolveSites(SiteDataSources all) {
    Set<String> named = new TreeSet<>(List.of(annotation.sites()));
    if (!all.byName().keySet().containsAll(named)) {
      throw misuse(
          method,
          "names the sites %s, but there are only %s. See txcache.failover.sites."
              .formatted(named, all.byName().keySet()));
    }
    return named.isEmpty() ? all.byName().keySet() : named;
  }

  static IllegalStateException misuse(Method method, String problem) {
    return new IllegalStateException(name(method) + " " + problem);
  }

  private static String name(Method method) {
    return "@ExactlyOnce method "
        + method.getDeclaringClass().getSimpleName()
        + "."
        + method.getName();
  }
}
