package dev.txcache.failover.internal.json;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationConfig;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.BeanSerializerModifier;
import com.fasterxml.jackson.databind.ser.ResolvableSerializer;
import com.fasterxml.jackson.databind.ser.impl.UnknownSerializer;
import com.fasterxml.jackson.databind.ser.std.BeanSerializerBase;
import com.fasterxml.jackson.databind.ser.std.EnumSerializer;
import com.fasterxml.jackson.datatype.jdk8.Jdk8Module;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a request's arguments as canonical JSON. Stored fingerprints depend on every byte. */
public final class ArgumentJson {
  /** Reads fields only, so that neither a getter nor an annotation can hide or add a difference. */
  private static final ObjectMapper MAPPER =
      ResultJson.baseMapper()
          .addModules(new Jdk8Module(), new JavaTimeModule(), sortingModule(), classNameModule())
          .disable(MapperFeature.USE_ANNOTATIONS)
          .disable(SerializationFeature.FAIL_ON_EMPTY_BEANS)
          .enable(MapperFeature.SORT_PROPERTIES_ALPHABETICALLY)
          .visibility(PropertyAccessor.ALL, Visibility.NONE)
          .visibility(PropertyAccessor.FIELD, Visibility.ANY)
          .build();

  private ArgumentJson() {}

  /** Sorts sets and maps, whose order can differ from one JVM to the next. */
  private static SimpleModule sortingModule() {
    JsonSerializer<Object> sorted =
        new JsonSerializer<>() {
          @Override
          public void serialize(Object value, JsonGenerator out, SerializerProvider unused)
              throws IOException {
            Stream<?> elements =
                value instanceof Map<?, ?> map
                    ? map.entrySet().stream()
                        .map(entry -> Arrays.asList(entry.getKey(), entry.getValue()))
                    : ((Set<?>) value).stream();
            out.writeRawValue(
                elements.map(ArgumentJson::write).sorted().collect(joining(",", "[", "]")));
          }
        };
    return new SimpleModule().addSerializer(Set.class, sorted).addSerializer(Map.class, sorted);
  }

  /** Adds class names, since a deposit of 5 has the same fields as a withdrawal of 5. */
  private static SimpleModule classNameModule() {
    return new SimpleModule("typed")
        .setSerializerModifier(
            new BeanSerializerModifier() {
              @Override
              @SuppressWarnings("unchecked") // It is given only values of its own class.
              public JsonSerializer<?> modifySerializer(
                  SerializationConfig config, BeanDescription bean, JsonSerializer<?> plain) {
                return plain instanceof BeanSerializerBase
                        || plain instanceof UnknownSerializer
                        || plain instanceof EnumSerializer
                    ? new WithClassName((JsonSerializer<Object>) plain)
                    : plain;
              }
            });
  }

  /** Writes a value as an object of one property, which has the name of its class. */
  private static final class WithClassName extends JsonSerializer<Object>
      implements ResolvableSerializer {
    private final JsonSerializer<Object> plain;

    WithClassName(JsonSerializer<Object> plain) {
      this.plain = plain;
    }

    @Override
    public void resolve(SerializerProvider provider) throws JsonMappingException {
      if (plain instanceof ResolvableSerializer resolvable) {
        resolvable.resolve(provider);
      }
    }

    @Override
    public void serialize(Object value, JsonGenerator out, SerializerProvider provider)
        throws IOException {
      Class<?> type =
          value instanceof Enum<?> constant ? constant.getDeclaringClass() : value.getClass();
      out.writeStartObject();
      out.writeFieldName(type.getName());
      plain.serialize(value, out, provider);
      out.writeEndObject();
    }
  }

  public static String write(@Nullable Object value) {
    try {
      return MAPPER.writeValueAsString(value);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(
          "A request's arguments must be plain data, so that a retry's can be compared with them: "
              + e.getMessage(),
          e);
    }
  }
}
