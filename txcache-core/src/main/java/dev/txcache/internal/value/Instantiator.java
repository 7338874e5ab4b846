package dev.txcache.internal.value;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.objenesis.Objenesis;
import org.objenesis.ObjenesisStd;
import org.objenesis.instantiator.ObjectInstantiator;

/** Creates instances of the application's classes from the values of their fields. */
final class Instantiator {
  private static final Objenesis OBJENESIS = new ObjenesisStd(false);

  private static final ClassValue<ObjectInstantiator<?>> ALLOCATORS =
      ClassInfo.perClass(OBJENESIS::getInstantiatorOf);

  private static final ClassValue<RecordConstructor> CONSTRUCTORS =
      ClassInfo.perClass(RecordConstructor::new);

  private Instantiator() {}

  /** Returns an instance on which no constructor has run. */
  static Object allocate(Class<?> type) {
    return ALLOCATORS.get(type).newInstance();
  }

  static Function<@Nullable Object[], Object> recordBuilder(Object record, List<Field> fields)
      throws UnfitException {
    RecordConstructor constructor = CONSTRUCTORS.get(record.getClass());
    constructor.checkKeepsValues(record, fields);
    return constructor::build;
  }

  /** Constructs a record from values that are in the order of {@link ClassInfo#fields}. */
  static Object newRecord(Class<?> type, @Nullable Object[] values) {
    return CONSTRUCTORS.get(type).build(values);
  }

  /** A record's fields cannot be set, so copies go through its canonical constructor. */
  private static final class RecordConstructor {
    private final Constructor<?> constructor;

    /** For each parameter, the index of its field among the fields sorted by name. */
    private final int[] fieldIndexes;

    RecordConstructor(Class<?> type) {
      RecordComponent[] components = type.getRecordComponents();
      List<String> names =
          Arrays.stream(components).map(RecordComponent::getName).sorted().toList();
      fieldIndexes = Arrays.stream(components).mapToInt(c -> names.indexOf(c.getName())).toArray();
      try {
        constructor =
            type.getDeclaredConstructor(
                Arrays.stream(components).map(RecordComponent::getType).toArray(Class<?>[]::new));
      } catch (NoSuchMethodException e) {
        throw new IllegalStateException(e);
      }
      constructor.setAccessible(true);
    }

    Object build(@Nullable Object[] values) {
      @Nullable Object[] arguments = new Object[fieldIndexes.length];
      for (int i = 0; i < fieldIndexes.length; i++) {
        arguments[i] = values[fieldIndexes[i]];
      }
      try {
        return constructor.newInstance(arguments);
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException(e);
      }
    }

    /** Throws if the constructor transforms its arguments, as it would do so again in each copy. */
    void checkKeepsValues(Object original, List<Field> fields) throws UnfitException {
      @Nullable Object[] values = fields.stream().map(f -> ClassInfo.read(f, original)).toArray();
      Object copy = build(values);
      for (int i = 0; i < values.length; i++) {
        if (!Objects.deepEquals(values[i], ClassInfo.read(fields.get(i), copy))) {
          throw new UnfitException("is altered by its record's constructor").inField(fields.get(i));
        }
      }
    }
  }
}
