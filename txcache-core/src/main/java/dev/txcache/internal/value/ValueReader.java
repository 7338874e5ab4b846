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

/** Reads what {@link ValueWriter} wrote. */
final class ValueReader {
  private static final int MAX_DEPTH = 256;

  private final ValueFormat format;
  private final Input in;
  private final List<@Nullable Object> seen = new ArrayList<>();
  private final List<Class<?>> types = new ArrayList<>();
  private int depth;

  ValueReader(ValueFormat format, Input in) {
    this.format = format;
    this.in = in;
  }

  @Nullable Object part() throws UnfitException, ReflectiveOperationException {
    int kind = in.octet();
    return switch (kind) {
      case ValueFormat.NULL -> null;
      case ValueFormat.ATOM -> Atoms.read(in);
      case ValueFormat.ENUM -> constant(type(), in.text());
      case ValueFormat.CLASS -> type();
      case ValueFormat.SEEN -> requireNonNull(seen.get((int) in.varint()));
      default -> numbered(kind);
    };
  }

  @SuppressWarnings({"unchecked", "rawtypes"}) // valueOf checks that it is an enum
  private static Object constant(Class<?> type, String name) {
    return Enum.valueOf((Class) type, name);
  }

  private Object numbered(int kind) throws UnfitException, ReflectiveOperationException {
    if (++depth > MAX_DEPTH) {
      throw new MalformedException("it is nested too deeply");
    }
    int number = seen.size();
    seen.add(null);
    Object made =
        switch (kind) {
          case ValueFormat.BYTES -> in.sized();
          case ValueFormat.ARRAY -> array(type());
          case ValueFormat.OPTIONAL -> Optional.ofNullable(part());
          case ValueFormat.DATE -> Atoms.read(in);
          case ValueFormat.CONTAINER ->
              ContainerKind.at(in.octet()).build(part(), (Object[]) array(Object[].class));
          case ValueFormat.VIEW -> Views.make(type(), part());
          case ValueFormat.OBJECT -> object(type(), number);
          case ValueFormat.CONSTANT -> Constants.named(type(), in.text());
          case ValueFormat.ENCODED -> decoded(type());
          default -> throw new MalformedException("a part is of the unknown kind " + kind);
        };
    seen.set(number, made);
    depth--;
    return made;
  }

  private Object array(Class<?> type) throws UnfitException, ReflectiveOperationException {
    int length = in.count();
    Object array = Array.newInstance(type.getComponentType(), length);
    for (int i = 0; i < length; i++) {
      Array.set(array, i, part());
    }
    return array;
  }

  private Object object(Class<?> type, int number)
      throws UnfitException, ReflectiveOperationException {
    List<Field> fields = Shape.of(type).fields();
    if (type.isRecord()) {
      @Nullable Object[] values = new Object[fields.size()];
      for (int i = 0; i < values.length; i++) {
        values[(int) in.varint()] = part();
      }
      return Instances.record(type, values);
    }
    Object blank = Instances.blank(type);
    seen.set(number, blank);
    for (int i = 0; i < fields.size(); i++) {
      Shape.write(fields.get((int) in.varint()), blank, part());
    }
    return blank;
  }

  private Object decoded(Class<?> type) throws UnfitException, ReflectiveOperationException {
    Codec codec = format.codecs().firstChoice(type);
    return requireNonNull(codec == null ? format.codecs().lastResort(type) : codec)
        .decode(requireNonNull(part()), type);
  }

  /** A proxy of an interface that is not public can be defined only beside it. */
  private ClassLoader loaderOf(Class<?>[] interfaces) {
    for (Class<?> each : interfaces) {
      if (!Modifier.isPublic(each.getModifiers())) {
        return each.getClassLoader();
      }
    }
    return format.loader();
  }

  private Class<?> type() throws UnfitException, ClassNotFoundException {
    int known = (int) in.varint();
    if (known > 0) {
      return types.get(known - 1);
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
    if ((int) in.fixed(4) != Shape.of(type).layout) {
      throw UnfitException.ofType(type, "has other fields in the build that wrote it");
    }
    types.add(type);
    return type;
  }
}
