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
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The collections and maps that another JVM can rebuild, in their own class and with their own
 * order. Each goes by its place, so only append.
 */
@SuppressWarnings({"ImmutableEnumChecker", "JdkObsolete", "unchecked", "rawtypes"})
enum ContainerKind {
  ARRAY_LIST(filled(ArrayList::new), "java.util.ArrayList"),
  LINKED_LIST(filled(LinkedList::new), "java.util.LinkedList"),
  VECTOR(filled(Vector::new), "java.util.Vector"),
  ARRAY_DEQUE(filled(ArrayDeque::new), "java.util.ArrayDeque"),
  COPY_ON_WRITE_LIST(
      filled(CopyOnWriteArrayList::new), "java.util.concurrent.CopyOnWriteArrayList"),
  HASH_SET(filled(HashSet::new), "java.util.HashSet"),
  LINKED_SET(filled(LinkedHashSet::new), "java.util.LinkedHashSet"),
  HASH_MAP(filled(HashMap::new), "java.util.HashMap"),
  HASHTABLE(filled(Hashtable::new), "java.util.Hashtable"),
  CONCURRENT_MAP(filled(ConcurrentHashMap::new), "java.util.concurrent.ConcurrentHashMap"),
  LINKED_MAP(
      set(byAccess -> new LinkedHashMap<>(16, 0.75f, byAccess != null)), "java.util.LinkedHashMap"),
  TREE_SET(set(order -> new TreeSet<>(comparator(order))), "java.util.TreeSet"),
  TREE_MAP(set(order -> new TreeMap<>(comparator(order))), "java.util.TreeMap"),
  ENUM_SET(
      set(type -> EnumSet.noneOf((Class) requireNonNull(type))),
      "java.util.RegularEnumSet",
      "java.util.JumboEnumSet"),
  ENUM_MAP(set(type -> new EnumMap((Class) requireNonNull(type))), "java.util.EnumMap"),
  /** The rows of Spring's JDBC. Its setting is an array of its class and its locale. */
  ROW(
      set(setting -> row((Object[]) requireNonNull(setting))),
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
    Object build(@Nullable Object setting, @Nullable Object[] contents);
  }

  private interface Maker {
    Object make(@Nullable Object setting);
  }

  private static final List<ContainerKind> ALL = List.of(values());

  /** A sorted container's setting is a place here, or else its comparator, as plain data. */
  private static final List<Comparator<?>> KNOWN_ORDERS =
      List.of(Comparator.naturalOrder(), Comparator.reverseOrder(), String.CASE_INSENSITIVE_ORDER);

  private final Builder builder;
  private final List<String> classes;

  ContainerKind(Builder builder, String... classes) {
    this.builder = builder;
    this.classes = List.of(classes);
  }

  static ContainerKind at(int place) {
    return ALL.get(place);
  }

  int place() {
    return ALL.indexOf(this);
  }

  static ContainerKind of(Object container) throws UnfitException {
    String name = container.getClass().getName();
    String family =
        name.startsWith("java.util.Immutable") ? name.replaceFirst("(1|12|N)$", "") : name;
    for (ContainerKind kind : ALL) {
      if (kind.classes.contains(family)) {
        return kind;
      }
    }
    throw UnfitException.ofType(container.getClass(), "has no byte form");
  }

  Object build(@Nullable Object setting, @Nullable Object[] contents) {
    return builder.build(setting, contents);
  }

  /** Returns what, besides its contents, makes a container what it is. */
  @Nullable Object setting(Object container) throws UnfitException {
    return switch (this) {
      case LINKED_MAP -> isOrderedByAccess(container) ? true : null;
      case TREE_SET -> order(((TreeSet<?>) container).comparator());
      case TREE_MAP -> order(((TreeMap<?, ?>) container).comparator());
      case ENUM_SET ->
          enumType(
              container,
              ((EnumSet) container).isEmpty()
                  ? EnumSet.complementOf((EnumSet) container)
                  : (EnumSet) container);
      case ENUM_MAP -> enumType(container, ((EnumMap<?, ?>) container).keySet());
      case ROW -> new Object[] {container.getClass(), locale(container)};
      default -> null;
    };
  }

  private static Builder filled(Supplier<Object> empty) {
    return set(none -> empty.get());
  }

  private static Builder set(Maker empty) {
    return (setting, contents) -> Containers.fill(empty.make(setting), contents);
  }

  private static boolean isOrderedByAccess(Object map) {
    Map<Object, Object> probe = (Map<Object, Object>) ((LinkedHashMap<?, ?>) map).clone();
    probe.clear();
    List.of("first", "second", "first").forEach(key -> probe.put(key, key));
    return probe.keySet().iterator().next().equals("second");
  }

  private static @Nullable Object order(@Nullable Comparator<?> comparator) {
    return comparator != null && KNOWN_ORDERS.contains(comparator)
        ? KNOWN_ORDERS.indexOf(comparator)
        : comparator;
  }

  private static @Nullable Comparator comparator(@Nullable Object order) {
    return order instanceof Integer place ? KNOWN_ORDERS.get(place) : (Comparator) order;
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

  private static Object row(Object[] setting) {
    try {
      return ((Class<?>) setting[0]).getConstructor(Locale.class).newInstance(setting[1]);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
