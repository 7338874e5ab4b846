package dev.txcache;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Origin;
import dev.txcache.internal.settings.Durations;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts the annotations of an interface and its implementation into force. */
final class AnnotatedProxy implements InvocationHandler {
  private record Plan(
      Method method, @Nullable CachedFunction function, @Nullable Freshness freshness) {}

  private final Engine engine;
  private final Object target;
  private final Map<Method, Plan> plans = new HashMap<>();

  static <T> T of(Engine engine, Class<T> type, T target) {
    if (!type.isInterface()) {
      throw new IllegalArgumentException(
          type.getName() + " is not an interface; extract one, or use TxCache.function");
    }
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            new AnnotatedProxy(engine, type, target)));
  }

  private AnnotatedProxy(Engine engine, Class<?> type, Object target) {
    this.engine = engine;
    this.target = target;
    for (Method method : type.getMethods()) {
      if (!Modifier.isStatic(method.getModifiers())) {
        plans.put(method, plan(type, method));
      }
    }
  }

  private Plan plan(Class<?> type, Method method) {
    Method implementation;
    try {
      implementation = target.getClass().getMethod(method.getName(), method.getParameterTypes());
    } catch (NoSuchMethodException e) {
      throw new IllegalArgumentException(target.getClass() + " does not implement " + type, e);
    }
    String name = type.getSimpleName() + "." + method.getName();
    boolean cacheable =
        implementation.isAnnotationPresent(CacheableFunction.class)
            || method.isAnnotationPresent(CacheableFunction.class);
    Freshness freshness =
        Stream.<AnnotatedElement>of(
                implementation, method, target.getClass(), type, method.getDeclaringClass())
            .map(place -> place.getAnnotation(Staleness.class))
            .filter(Objects::nonNull)
            .findFirst()
            .map(staleness -> Freshness.staleness(Durations.staleness(staleness.value(), name)))
            .orElse(null);
    method.trySetAccessible();
    return new Plan(
        method,
        cacheable
            ? engine.newFunction(
                name, name, Duration.ZERO, Origin.of(target.getClass(), method.toString()))
            : null,
        freshness);
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given)
      throws Throwable {
    @Nullable Object[] arguments = given == null ? new Object[0] : given;
    Plan plan = plans.get(method);
    if (plan == null) {
      return method.getName().equals("equals") ? proxy == arguments[0] : forward(method, arguments);
    }
    Body<Throwable> direct = () -> forward(plan.method, arguments);
    CachedFunction function = plan.function;
    Body<Throwable> body =
        function == null ? direct : () -> engine.call(function, arguments, direct);
    return plan.freshness == null ? body.run() : plan.freshness.run(body);
  }

  private @Nullable Object forward(Method method, @Nullable Object[] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw requireNonNull(e.getCause());
    }
  }
}
