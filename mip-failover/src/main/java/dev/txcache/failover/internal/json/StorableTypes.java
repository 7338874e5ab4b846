package dev.txcache.failover.internal.json;

import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.deser.AbstractDeserializer;
import com.fasterxml.jackson.databind.deser.BeanDeserializerBase;
import com.fasterxml.jackson.databind.deser.DefaultDeserializationContext;
import com.fasterxml.jackson.databind.deser.SettableBeanProperty;
import com.fasterxml.jackson.databind.deser.ValueInstantiator;
import java.lang.reflect.Type;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Optional;
import java.util.Set;

/** Finds, from a result's type alone, a part of it that {@link ResultJson} could not read back. */
public final class StorableTypes {
  private final DeserializationContext context;
  private final Set<JavaType> seen = new HashSet<>();

  private StorableTypes(ObjectMapper mapper) {
    context =
        ((DefaultDeserializationContext) mapper.getDeserializationContext())
            .createDummyInstance(mapper.getDeserializationConfig());
  }

  /** Returns what is wrong with the type, if anything is. */
  public static Optional<String> problemOf(Type type) {
    try {
      JavaType root = ResultJson.MAPPER.constructType(type);
      new StorableTypes(ResultJson.MAPPER).check(root);
      return Optional.empty();
    } catch (JsonMappingException e) {
      return Optional.of(e.getOriginalMessage());
    }
  }

  private void check(JavaType type) throws JsonMappingException {
    if (seen.add(type)) {
      check(type, context.findRootValueDeserializer(type));
    }
  }

  /** A type that names its subtypes, or has a reader of its own, is taken on trust. */
  private void check(JavaType type, JsonDeserializer<?> reader) throws JsonMappingException {
    if (reader instanceof AbstractDeserializer
        || (reader instanceof BeanDeserializerBase bean
            && !canCreate(bean.getValueInstantiator()))) {
      throw JsonMappingException.from(
          context, "Jackson has no way to create a " + type.getRawClass().getName());
    }
    if (reader instanceof BeanDeserializerBase bean) {
      for (Iterator<SettableBeanProperty> all = bean.properties(); all.hasNext(); ) {
        SettableBeanProperty property = all.next();
        if (!property.hasValueTypeDeserializer()
            && property.hasValueDeserializer()
            && seen.add(property.getType())) {
          check(property.getType(), property.getValueDeserializer());
        }
      }
    } else if (hasPlainContent(type, reader)) {
      check(type.getContentType());
    }
  }

  private static boolean hasPlainContent(JavaType type, JsonDeserializer<?> reader) {
    JavaType content = type.getContentType();
    return content != null
        && content.getTypeHandler() == null
        && content.getValueHandler() == null
        && reader.getClass().getName().startsWith("com.fasterxml.");
  }

  private static boolean canCreate(ValueInstantiator instantiator) {
    return instantiator.canInstantiate()
        || instantiator.canCreateFromBigDecimal()
        || instantiator.canCreateFromBigInteger();
  }
}
