package dev.txcache.failover.internal.json;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.type.TypeBindings;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Converts a request's result to and from the JSON that the sites store. */
public final class ResultJson {
  private static final int MAX_BYTES = 256 * 1024;

  /** Ignores unknown properties, since the reader may be another build than the writer. */
  static final ObjectMapper MAPPER =
      baseMapper()
          .findAndAddModules()
          .disable(
              DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES,
              DeserializationFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
          .enable(SerializationFeature.WRITE_DATES_WITH_ZONE_ID)
          .build();

  /** Most results are of a class, and to find its reader anew costs as much as to read it. */
  private static final ClassValue<ObjectReader> READERS =
      new ClassValue<>() {
        @Override
        protected ObjectReader computeValue(Class<?> type) {
          return MAPPER.readerFor(type);
        }
      };

  private ResultJson() {}

  /** Returns a builder whose mappers write only ASCII, which every database encoding can hold. */
  static JsonMapper.Builder baseMapper() {
    return JsonMapper.builder()
        .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
        .disable(
            SerializationFeature.WRITE_DATES_AS_TIMESTAMPS,
            SerializationFeature.WRITE_DURATIONS_AS_TIMESTAMPS);
  }

  /** Returns a method's result type as a subclass has it, with the type's own arguments. */
  public static Type resultTypeOf(Method method, Class<?> owner) {
    if (method.getGenericReturnType() instanceof Class<?> plain) {
      return plain;
    }
    JavaType declarer = MAPPER.constructType(owner).findSuperType(method.getDeclaringClass());
    return MAPPER
        .getTypeFactory()
        .resolveMemberType(
            method.getGenericReturnType(),
            declarer == null ? TypeBindings.emptyBindings() : declarer.getBindings());
  }

  public static String write(@Nullable Object result, Type type) {
    String json;
    try {
      json =
          result instanceof RawJson raw
              ? raw.text()
              : writerFor(result, type).writeValueAsString(result);
    } catch (JsonProcessingException e) {
      throw notStorable(type, e);
    }
    if (json.length() > MAX_BYTES) {
      throw new IllegalArgumentException(
          "A request's result can have %s bytes as JSON, not %s. Return a key to the data instead."
              .formatted(MAX_BYTES, json.length()));
    }
    return json;
  }

  private static ObjectReader readerOf(Type type) {
    return type instanceof Class<?> plain
        ? READERS.get(plain)
        : MAPPER.readerFor(MAPPER.constructType(type));
  }

  /** Only the declared type tells whether elements need their type written beside them. */
  private static ObjectWriter writerFor(@Nullable Object result, Type type) {
    return result instanceof Collection<?>
            || result instanceof Map<?, ?>
            || result instanceof Optional<?>
        ? MAPPER.writerFor(MAPPER.constructType(type))
        : MAPPER.writer();
  }

  public static @Nullable Object read(String json, Type type) throws JsonProcessingException {
    return type == RawJson.class ? new RawJson(json) : readerOf(type).readValue(json);
  }

  /**
   * Reads a result before it commits. So the first caller gets the same as every retry, and nothing
   * commits that a retry could not read.
   */
  public static @Nullable Object readBack(String json, Type type) {
    try {
      return read(json, type);
    } catch (JsonProcessingException e) {
      throw notStorable(type, e);
    }
  }

  private static IllegalArgumentException notStorable(Type type, JsonProcessingException cause) {
    return new IllegalArgumentException(
        "A request's result must go to JSON and back, as a record does, and this %s does not: %s"
            .formatted(type.getTypeName(), cause.getOriginalMessage()),
        cause);
  }
}
