package dev.txcache.spring.internal.mapping;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.value.Codec;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Keeps an object that cannot be copied as JSON, if Jackson has a serializer written for its type
 * and it reads back equal. A bean serializer would drop ignored fields, which equals can miss.
 *
 * <p>It calls Jackson 2 and Jackson 3 by reflection, and so depends on neither.
 */
public final class JacksonCodec implements Codec {
  private static final Map<String, String> SERIALIZER_SOURCES =
      Map.of(
          "com.fasterxml.jackson.databind.ObjectMapper", "getSerializerProviderInstance",
          "tools.jackson.databind.ObjectMapper", "_serializationContext");

  private final Object mapper;
  private final Method serializers;
  private final Method write;
  private final Method read;
  private final Map<Class<?>, Boolean> handled = new ConcurrentHashMap<>();

  private JacksonCodec(Object mapper, Class<?> type, String serializerSource) {
    this.mapper = mapper;
    this.serializers = ClassUtils.getMethod(type, serializerSource, new Class<?>[0]);
    this.write = ClassUtils.getMethod(type, "writeValueAsString", Object.class);
    this.read = ClassUtils.getMethod(type, "readValue", String.class, Class.class);
  }

  /** Returns a codec for the application's mapper of each major version. */
  public static List<Codec> in(ListableBeanFactory beans) {
    List<Codec> codecs = new ArrayList<>();
    SERIALIZER_SOURCES.forEach(
        (name, source) -> {
          if (ClassUtils.isPresent(name, null)) {
            Class<?> type = ClassUtils.resolveClassName(name, null);
            beans
                .getBeanProvider(type)
                .ifUnique(mapper -> codecs.add(new JacksonCodec(mapper, type, source)));
          }
        });
    return codecs;
  }

  @Override
  public boolean isLastResort() {
    return true;
  }

  @Override
  public boolean handles(Class<?> type) {
    return handled.computeIfAbsent(type, this::hasOwnSerializer);
  }

  private boolean hasOwnSerializer(Class<?> type) {
    if (Iterable.class.isAssignableFrom(type)
        || Map.class.isAssignableFrom(type)
        || Iterator.class.isAssignableFrom(type)
        || AutoCloseable.class.isAssignableFrom(type)) {
      return false;
    }
    try {
      Object source = serializers.invoke(mapper);
      Object serializer =
          source.getClass().getMethod("findValueSerializer", Class.class).invoke(source, type);
      return !serializer.getClass().getSimpleName().matches(".*(Bean|Unknown|Unsupported|Proxy).*");
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }

  @Override
  public Object encode(Object value) {
    Object json = requireNonNull(ReflectionUtils.invokeMethod(write, mapper, value));
    if (!value.equals(decode(json, value.getClass()))) {
      throw new IllegalStateException("its JSON does not come back equal");
    }
    return json;
  }

  @Override
  public Object decode(Object encoded, Class<?> type) {
    return requireNonNull(ReflectionUtils.invokeMethod(read, mapper, encoded, type));
  }
}
