package dev.txcache.internal.value;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.MalformedException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads one result that {@link ValueWriter} wrote. Used once, by one thread. */
final class ValueReader {
  private static final int MAX_DEPTH = 256;

  private final ValueFormat format;
  private final Input in;
  private final List<@Nullable Object> objects = new ArrayList<>();
  private final List<Class<?>> types = new ArrayList<>();
  private int depth;

  ValueReader(ValueFormat format, Input in) {
    this.format = format;
    this.in = in;
  }

  @SuppressWarnings({"unchecked", "rawtypes"}) // valueOf checks that the class is an enum
  @Nullable Object read() throws UnfitException, ReflectiveOperationException {
    int kind = in.octet();
    return switch (kind) {
      case ValueFormat.NULL -> null;
      case ValueFormat.SCALAR -> Scalars.read(in);
      case ValueFormat.ENUM -> Enum.valueOf((Class) readType(), in.text());
      case ValueFormat.CLASS -> readType();
      case ValueFormat.BACK_REFERENCE -> requireNonNull(objects.get((int) in.varint()));
      default -> readComposite(kind);
    };
  }

  private Object readComposite(int kind) throws UnfitException, ReflectiveOperationException {
    if (++depth > MAX_DEPTH) {
      throw new MalformedException("it is nested too deeply");
    }
    int id = objects.size();
    objects.add(null);
    Object object =
        switch (kind) {
          case ValueFormat.BYTES -> in.sized();
          case ValueFormat.ARRAY -> readArray(readType());
          case ValueFormat.OPTIONAL -> Optional.ofNullable(read());
          case ValueFormat.DATE -> Scalars.read(in);
          case ValueFormat.CONTAINER ->
              ContainerKind.withId(in.octet()).build(read(), (Object[]) readArray(Object[].class));
          case ValueFormat.VIEW -> CollectionViews.wrap(readType(), read());
          case ValueFormat.OBJECT -> readObject(readType(), id);
          case ValueFormat.CONSTANT -> Singletons.read(readType(), in.text());
          case ValueFormat.ENCODED -> readWithCodec(readType());
          default -> throw new MalformedException("a part is of the unknown kind " + kind);
        };
    objects.set(id, object);
    depth--;
    return object;
  }

  private Object readArray(Class<?> type) throws UnfitException, ReflectiveOperationException {
    int length = in.count();
    Object array = Array.newInstance(type.getComponentType(), length);
    for (int i = 0; i < length; i++) {
      Array.set(array, i, read());
    }
    return array;
  }

  private Object readObject(Class<?> type, int id)
      throws UnfitException, ReflectiveOperationException {
    List<Field> fields = ClassInfo.of(type).fields();
    if (type.isRecord()) {
      @Nullable Object[] values = new Object[fields.size()];
      for (int i = 0; i < values.length; i++) {
        values[(int) in.varint()] = read();
      }
      return Instantiator.newRecord(type, values);
    }
    Object object = Instantiator.allocate(type);
    objects.set(id, object);
    for (int i = 0; i < fields.size(); i++) {
      ClassInfo.write(fields.get((int) in.varint()), object, read());
    }
    return object;
  }

  private Object readWithCodec(Class<?> type) throws UnfitException, ReflectiveOperationException {
    Codec codec = format.codecs().preferred(type);
    return requireNonNull(codec == null ? format.codecs().lastResort(type) : codec)
        .decode(requireNonNull(read()), type);
  }

  /** A proxy of a non-public interface can be defined only by that interface's class loader. */
  private ClassLoader loaderOf(Class<?>[] interfaces) {
    for (Class<?> each : interfaces) {
      if (!Modifier.isPublic(each.getModifiers())) {
        return each.getClassLoader();
      }
    }
    return format.loader();
  }

  private Class<?> readType() throws UnfitException, ClassNotFoundException {
    int typeId = (int) in.varint();
    if (typeId > 0) {
      return types.get(typeId - 1);
    }
    Class<?>[] interfaces = new Class<?>[in.count()];
    for (int i = 0; i < interfaces.length; i++) {
      interfaces[i] = Class.forName(in.text(), false, format.loader());
    }
    Class<?> type =
        interfaces.length == 0
            ? Class.forName(in.text(), false, format.loader())
            : Proxy.newProxyInstance(
                    loaderOf(interfaces), interfaces, (proxy, method, arguments) -> null)
                .getClass();
    if ((int) in.fixed(4) != ClassInfo.of(type).layoutHash) {
      throw UnfitException.ofType(type, "has other fields in the build that wrote it");
    }
    types.add(type);
    return type;
  }
}
