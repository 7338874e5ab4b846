package dev.txcache.internal.value;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Hashtable;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The collections and maps that another JVM can rebuild with the same class and ordering. A
 * constant's position is its id in the byte format, so add new constants only at the end.
 */
@SuppressWarnings({"ImmutableEnumChecker", "JdkObsolete", "unchecked", "rawtypes"})
enum ContainerKind {
  ARRAY_LIST(plain(ArrayList::new), "java.util.ArrayList"),
  LINKED_LIST(plain(LinkedList::new), "java.util.LinkedList"),
  VECTOR(plain(Vector::new), "java.util.Vector"),
  ARRAY_DEQUE(plain(ArrayDeque::new), "java.util.ArrayDeque"),
  COPY_ON_WRITE_LIST(plain(CopyOnWriteArrayList::new), "java.util.concurrent.CopyOnWriteArrayList"),
  HASH_SET(plain(HashSet::new), "java.util.HashSet"),
  LINKED_SET(plain(LinkedHashSet::new), "java.util.LinkedHashSet"),
  HASH_MAP(plain(HashMap::new), "java.util.HashMap"),
  HASHTABLE(plain(Hashtable::new), "java.util.Hashtable"),
  CONCURRENT_MAP(plain(ConcurrentHashMap::new), "java.util.concurrent.ConcurrentHashMap"),
  LINKED_MAP(
      configured(byAccess -> new LinkedHashMap<>(16, 0.75f, byAccess != null)),
      "java.util.LinkedHashMap"),
  TREE_SET(configured(order -> new TreeSet<>(decodeOrder(order))), "java.util.TreeSet"),
  TREE_MAP(configured(order -> new TreeMap<>(decodeOrder(order))), "java.util.TreeMap"),
  ENUM_SET(
      configured(type -> EnumSet.noneOf((Class) requireNonNull(type))),
      "java.util.RegularEnumSet",
      "java.util.JumboEnumSet"),
  ENUM_MAP(configured(type -> new EnumMap((Class) requireNonNull(type))), "java.util.EnumMap"),
  /** A row from Spring JDBC. Its configuration is an array of its class and its locale. */
  SPRING_ROW(
      configured(config -> springRow((Object[]) requireNonNull(config))),
      "org.springframework.util.LinkedCaseInsensitiveMap"),
  IMMUTABLE_LIST(
      (none, contents) -> Arrays.stream(contents).toList(),
      "java.util.ImmutableCollections$List",
      "java.util.ImmutableCollections$SubList",
      "java.util.Collections$EmptyList",
      "java.util.Collections$SingletonList"),
  IMMUTABLE_SET((none, contents) -> Set.of(contents), "java.util.ImmutableCollections$Set"),
  IMMUTABLE_MAP(
      (none, contents) -> Map.copyOf(Containers.fill(new HashMap<>(), contents)),
      "java.util.ImmutableCollections$Map"),
  READ_ONLY_LIST(
      (none, contents) ->
          Collections.unmodifiableList(Containers.fill(new ArrayList<>(), contents)),
      "java.util.Collections$UnmodifiableRandomAccessList"),
  READ_ONLY_SET(
      (none, contents) ->
          Collections.unmodifiableSet(Containers.fill(new LinkedHashSet<>(), contents)),
      "java.util.Collections$UnmodifiableSet",
      "java.util.Collections$EmptySet",
      "java.util.Collections$SingletonSet"),
  READ_ONLY_MAP(
      (none, contents) ->
          Collections.unmodifiableMap(Containers.fill(new LinkedHashMap<>(), contents)),
      "java.util.Collections$UnmodifiableMap",
      "java.util.Collections$EmptyMap",
      "java.util.Collections$SingletonMap");

  private interface Builder {
    Object build(@Nullable Object config, @Nullable Object[] contents);
  }

  private static final List<ContainerKind> ALL = List.of(values());

  /** A comparator in this list is written as its index. Any other is written as plain data. */
  private static final List<Comparator<?>> KNOWN_ORDERS =
      List.of(Comparator.naturalOrder(), Comparator.reverseOrder(), String.CASE_INSENSITIVE_ORDER);

  private final Builder builder;
  private final List<String> classNames;

  ContainerKind(Builder builder, String... classNames) {
    this.builder = builder;
    this.classNames = List.of(classNames);
  }

  static ContainerKind withId(int id) {
    return ALL.get(id);
  }

  int id() {
    return ALL.indexOf(this);
  }

  static ContainerKind of(Object container) throws UnfitException {
    String name = container.getClass().getName();
    String family =
        name.startsWith("java.util.Immutable") ? name.replaceFirst("(1|12|N)$", "") : name;
    for (ContainerKind kind : ALL) {
      if (kind.classNames.contains(family)) {
        return kind;
      }
    }
    throw UnfitException.ofType(container.getClass(), "has no byte form");
  }

  Object build(@Nullable Object config, @Nullable Object[] contents) {
    return builder.build(config, contents);
  }

  /** Returns what rebuilding the container needs besides its contents, such as its comparator. */
  @Nullable Object config(Object container) throws UnfitException {
    return switch (this) {
      case LINKED_MAP -> isOrderedByAccess(container) ? true : null;
      case TREE_SET -> encodeOrder(((TreeSet<?>) container).comparator());
      case TREE_MAP -> encodeOrder(((TreeMap<?, ?>) container).comparator());
      case ENUM_SET ->
          enumType(
              container,
              ((EnumSet) container).isEmpty()
                  ? EnumSet.complementOf((EnumSet) container)
                  : (EnumSet) container);
      case ENUM_MAP -> enumType(container, ((EnumMap<?, ?>) container).keySet());
      case SPRING_ROW -> new Object[] {container.getClass(), locale(container)};
      default -> null;
    };
  }

  private static Builder plain(Supplier<Object> empty) {
    return configured(none -> empty.get());
  }

  private static Builder configured(Function<@Nullable Object, Object> empty) {
    return (config, contents) -> Containers.fill(empty.apply(config), contents);
  }

  private static boolean isOrderedByAccess(Object map) {
    Map<Object, Object> probe = (Map<Object, Object>) ((LinkedHashMap<?, ?>) map).clone();
    probe.clear();
    List.of("first", "second", "first").forEach(key -> probe.put(key, key));
    return probe.keySet().iterator().next().equals("second");
  }

  private static @Nullable Object encodeOrder(@Nullable Comparator<?> comparator) {
    return comparator != null && KNOWN_ORDERS.contains(comparator)
        ? KNOWN_ORDERS.indexOf(comparator)
        : comparator;
  }

  private static @Nullable Comparator decodeOrder(@Nullable Object order) {
    return order instanceof Integer index ? KNOWN_ORDERS.get(index) : (Comparator) order;
  }

  private static Class<?> enumType(Object container, Collection<?> keys) throws UnfitException {
    if (keys.isEmpty()) {
      throw UnfitException.ofType(container.getClass(), "is empty, and so hides its type");
    }
    return ((Enum<?>) keys.iterator().next()).getDeclaringClass();
  }

  static Object locale(Object row) {
    try {
      return row.getClass().getMethod("getLocale").invoke(row);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Object springRow(Object[] config) {
    return ContainerBuilder.springRows((Class<?>) config[0], config[1]).get();
  }
}
