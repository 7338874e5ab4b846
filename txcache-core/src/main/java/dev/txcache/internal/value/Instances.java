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

/** Builds the application's own classes from the values of their fields. */
final class Instances {
  private static final Objenesis OBJENESIS = new ObjenesisStd(false);

  private static final ClassValue<ObjectInstantiator<?>> BLANKS =
      new ClassValue<>() {
        @Override
        protected ObjectInstantiator<?> computeValue(Class<?> type) {
          return OBJENESIS.getInstantiatorOf(type);
        }
      };

  private static final ClassValue<Canonical> CONSTRUCTORS =
      new ClassValue<>() {
        @Override
        protected Canonical computeValue(Class<?> type) {
          return new Canonical(type);
        }
      };

  private Instances() {}

  /** Returns an instance on which no constructor has run. */
  static Object blank(Class<?> type) {
    return BLANKS.get(type).newInstance();
  }

  static Function<@Nullable Object[], Object> builder(Object record, List<Field> fields)
      throws UnfitException {
    Canonical constructor = CONSTRUCTORS.get(record.getClass());
    constructor.checkFaithful(record, fields);
    return constructor::build;
  }

  /** Takes the values in the order of the record's fields. */
  static Object record(Class<?> type, @Nullable Object[] values) {
    return CONSTRUCTORS.get(type).build(values);
  }

  /** A record's fields cannot be set, so it is rebuilt by its constructor. */
  private static final class Canonical {
    private final Constructor<?> constructor;

    /** For each parameter, its place among the fields, which are in order of name. */
    private final int[] places;

    Canonical(Class<?> type) {
      RecordComponent[] components = type.getRecordComponents();
      List<String> names =
          Arrays.stream(components).map(RecordComponent::getName).sorted().toList();
      places = Arrays.stream(components).mapToInt(c -> names.indexOf(c.getName())).toArray();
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
      @Nullable Object[] arguments = new Object[places.length];
      for (int i = 0; i < places.length; i++) {
        arguments[i] = values[places[i]];
      }
      try {
        return constructor.newInstance(arguments);
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException(e);
      }
    }

    /** A constructor that transforms its arguments would do so a second time. */
    void checkFaithful(Object original, List<Field> fields) throws UnfitException {
      @Nullable Object[] values = fields.stream().map(f -> Shape.read(f, original)).toArray();
      Object copy = build(values);
      for (int i = 0; i < values.length; i++) {
        if (!Objects.deepEquals(values[i], Shape.read(fields.get(i), copy))) {
          throw new UnfitException("is altered by its record's constructor").in(fields.get(i));
        }
      }
    }
  }
}
