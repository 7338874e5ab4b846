package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.value.Codec;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.util.ReflectionUtils;

/** Stores one of Spring Data's interface projections as the values that its getters return. */
public final class ProjectionCodec implements Codec {
  private static final String MARKER = "org.springframework.data.projection.TargetAware";

  /** An expression that names a bean or a class. */
  private static final Pattern CALLS_OUT = Pattern.compile("@\\w|\\bT\\(|\\bnew\\s");

  /** The stored form of a projection, and the handler behind each copy. */
  private record Answers(Class<?> projection, Map<String, @Nullable Object> byGetter)
      implements InvocationHandler {
    @Override
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object[] arguments)
        throws Throwable {
      if (method.isDefault()) {
        return MethodHandles.privateLookupIn(method.getDeclaringClass(), MethodHandles.lookup())
            .unreflectSpecial(method, method.getDeclaringClass())
            .bindTo(proxy)
            .invokeWithArguments(arguments);
      }
      return switch (method.getName()) {
        case "equals" ->
            arguments[0] != null
                && Proxy.isProxyClass(arguments[0].getClass())
                && equals(Proxy.getInvocationHandler(arguments[0]));
        case "hashCode" -> hashCode();
        case "toString" -> byGetter.toString();
        default -> byGetter.get(method.getName());
      };
    }
  }

  @Override
  public boolean handles(Class<?> type) {
    return Proxy.isProxyClass(type)
        && (Arrays.stream(type.getInterfaces()).anyMatch(each -> each.getName().equals(MARKER))
            || Copy.class.isAssignableFrom(type));
  }

  /** Marks the copies, which an outer cacheable method may return in its turn. */
  public interface Copy {}

  /** Refuses a getter that calls other code: it runs after the call, when reads go untracked. */
  @Override
  public @Nullable String obstacle(Class<?> type) {
    for (Method getter : type.getInterfaces()[0].getMethods()) {
      Value expression = AnnotationUtils.findAnnotation(getter, Value.class);
      if (expression != null && CALLS_OUT.matcher(expression.value()).find()) {
        return "holds a projection whose %s calls other code by @Value; return a record"
            .formatted(getter.getName());
      }
    }
    return null;
  }

  @Override
  public Object encode(Object value) {
    Class<?> projection = value.getClass().getInterfaces()[0];
    Map<String, @Nullable Object> answers = new TreeMap<>();
    for (Method getter : projection.getMethods()) {
      if (Modifier.isAbstract(getter.getModifiers())) {
        if (getter.getParameterCount() > 0) {
          throw new UnsupportedOperationException(getter + " takes arguments");
        }
        ReflectionUtils.makeAccessible(getter);
        answers.put(getter.getName(), ReflectionUtils.invokeMethod(getter, value));
      }
    }
    return new Answers(projection, answers);
  }

  @Override
  public Object decode(Object encoded, Class<?> type) {
    Answers answers = (Answers) encoded;
    return Proxy.newProxyInstance(
        type.getClassLoader(), new Class<?>[] {answers.projection, Copy.class}, answers);
  }
}
