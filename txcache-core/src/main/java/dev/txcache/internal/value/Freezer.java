package dev.txcache.internal.value;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Comparator;
import java.util.Date;
import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Walks one result: measures it, and replaces each object that could change with a mold. */
final class Freezer {
  private static final int MAX_DEPTH = 128;

  /** A mold, and the function that builds its copies. */
  private static final int MOLD_BYTES = 48;

  /** A date, and the calendar fields that it may keep. */
  private static final int DATE_BYTES = 128;

  private static final int BOX_BYTES = 24;

  /**
   * An object that a codec handles is taken to hold an entity if it reaches more than this many.
   */
  private static final int MAX_SEARCHED = 100_000;

  private static final Object IN_PROGRESS = new Object();
  private static final @Nullable Object[] NO_PARTS = {};

  private final IdentityHashMap<Object, Object> seen = new IdentityHashMap<>(8);
  private final int maxBytes;
  private final Codecs codecs;
  private long bytes;
  private int sharedMolds;
  private int depth;
  private boolean holdsEntity;
  private int cyclicReferences;
  private boolean copiesHashTableByFields;

  /** Set once a finished mold refers to one that will never be finished. */
  private boolean hasBrokenCycle;

  Freezer(int maxBytes, Codecs codecs) {
    this.codecs = codecs;
    this.maxBytes = maxBytes;
  }

  Value freeze(@Nullable Object result) throws UnfitException {
    try {
      Value value = new Value(part(result), sharedMolds, (int) bytes, holdsEntity);
      // Constructors and collections can refuse. Better now than on a hit.
      Object copy = value.get();
      if ((cyclicReferences > 0 || copiesHashTableByFields)
          && Reachable.anyMatch(requireNonNull(copy), Freezer::losesKeys)) {
        throw new UnfitException(
            "holds a set or map whose copy cannot find its keys, since their hash codes depend on a cycle or on identity; use a list, or a codec");
      }
      return value;
    } catch (RuntimeException e) {
      throw new UnfitException("could not be copied: " + e.getClass().getName());
    }
  }

  private static boolean losesKeys(Object object) {
    Object keys = object instanceof Map<?, ?> map ? map.keySet() : object;
    return !Shape.of(object.getClass()).isLazy
        && keys instanceof Set<?> set
        && !set.stream().allMatch(set::contains);
  }

  private @Nullable Object part(@Nullable Object value) throws UnfitException {
    if (value == null) {
      return null;
    }
    Shape shape = Shape.of(value.getClass());
    if (shape.isAtom) {
      count(HeapSizes.atom(value));
      return value;
    }

    Object known = seen.putIfAbsent(value, IN_PROGRESS);
    if (known == IN_PROGRESS || depth == MAX_DEPTH) {
      throw UnfitException.ofType(value.getClass(), "is cyclic or nested too deeply");
    }
    if (known instanceof CopyPlan mold) {
      mold.sharedAs = mold.sharedAs < 0 ? sharedMolds++ : mold.sharedAs;
      cyclicReferences += mold.isCyclic ? 1 : 0;
    }
    if (known == null) {
      holdsEntity = holdsEntity || codecs.isEntity(value.getClass());
      int cyclicBefore = cyclicReferences;
      depth++;
      try {
        known = composite(value, shape);
      } finally {
        depth--;
        // A half-made mold must not be found again, if a codec takes over further out.
        seen.remove(value);
      }
      seen.put(value, known);
      if (known instanceof CopyPlan mold) {
        mold.isCyclic = cyclicReferences > cyclicBefore;
        count(MOLD_BYTES);
      } else {
        count(HeapSizes.instance(value.getClass()));
      }
    }
    return known;
  }

  @SuppressWarnings("JavaUtilDate") // the caller's choice of type
  private Object composite(Object value, Shape shape) throws UnfitException {
    Codec codec = codecs.firstChoice(value.getClass());
    if (codec != null) {
      return encoded(value, codec);
    }
    if (value.getClass().isArray()) {
      return array(value);
    }
    if (value instanceof Optional<?> optional) {
      @Nullable Object[] parts = parts(new @Nullable Object[] {optional.orElse(null)});
      return CopyPlan.anyIn(parts)
          ? CopyPlan.built(parts, made -> Optional.ofNullable(made[0]))
          : value;
    }
    if (value instanceof Date date && Shape.isJdk(value.getClass())) {
      count(DATE_BYTES);
      Date original = (Date) date.clone();
      return CopyPlan.built(NO_PARTS, none -> original.clone());
    }
    Class<?> type = value.getClass();
    Object viewed = Views.canMake(type) ? Views.original(value) : null;
    if (viewed != null) {
      return CopyPlan.built(parts(new Object[] {viewed}), made -> Views.make(type, made[0]));
    }
    if (Containers.isSupported(value)) {
      Field shared = fieldSharedByClones(value);
      if (shared == null) {
        return container(value);
      }
      if (!shape.isPlainData()) {
        throw new UnfitException("can change, and is not copied by clone()").in(shared);
      }
    }
    try {
      return object(value, shape.fields());
    } catch (UnfitException e) {
      Codec lastResort = codecs.lastResort(value.getClass());
      if (lastResort == null || hasBrokenCycle) {
        throw e;
      }
      return encoded(value, lastResort);
    }
  }

  private Object container(Object container) throws UnfitException {
    @Nullable Object[] parts = parts(Containers.contents(container));
    if (Containers.isShareable(container) && !CopyPlan.anyIn(parts)) {
      // The table of a set or a map is half empty.
      count(container instanceof List ? 0 : references(parts.length));
      return container;
    }
    ContainerBuilder builder = ContainerBuilder.like(container);
    Object prototype = builder.prototype();
    if (prototype != null) {
      // A comparator, say, may have captured anything.
      Reachable.anyMatch(
          prototype,
          kept -> {
            bytes += HeapSizes.of(kept);
            return bytes > maxBytes;
          });
      count(container instanceof EnumMap<?, ?> map ? references(slotsOf(map)) : 0);
    }
    return CopyPlan.built(parts, builder.build());
  }

  /** An empty one hides its type. */
  private static int slotsOf(EnumMap<?, ?> map) {
    return map.isEmpty()
        ? 256
        : map.keySet().iterator().next().getDeclaringClass().getEnumConstants().length;
  }

  /** Returns a field whose mutable content a container would share with its clones. */
  private @Nullable Field fieldSharedByClones(Object container) throws UnfitException {
    Class<?> type = container.getClass();
    if (Shape.isJdk(type) || !Containers.canClone(type) || ContainerBuilder.isSpringsRow(type)) {
      return null;
    }
    Object clone = Containers.cloneOf(container);
    for (Field field : Reachable.references(type)) {
      Object content = Shape.read(field, container);
      try {
        if (content == Shape.read(field, clone)
            && !(content instanceof Comparator)
            && part(content) instanceof CopyPlan) {
          return field;
        }
      } catch (UnfitException e) {
        throw e.in(field);
      }
    }
    return null;
  }

  private Object array(Object array) throws UnfitException {
    Class<?> element = array.getClass().getComponentType();
    int length = Array.getLength(array);
    if (element.isPrimitive()) {
      count(HeapSizes.of(array));
      Object original = copyOf(array, element, length);
      return CopyPlan.built(NO_PARTS, none -> copyOf(original, element, length));
    }
    return CopyPlan.built(parts((Object[]) array), made -> copyOf(made, element, length));
  }

  private static Object copyOf(Object source, Class<?> element, int length) {
    Object copy = Array.newInstance(element, length);
    System.arraycopy(source, 0, copy, 0, length);
    return copy;
  }

  private Object object(Object value, List<Field> fields) throws UnfitException {
    // Every caller of the method itself gets this one object, and may compare it by identity.
    if (Constants.holding(value) != null) {
      return value;
    }
    CopyPlan.Filled filled = new CopyPlan.Filled(value.getClass(), fields);
    if (!(value instanceof Record)) {
      seen.put(value, filled);
    }
    @Nullable Object[] parts = filled.parts;
    boolean allFinal = true;
    int boxes = 0;
    for (int i = 0; i < parts.length; i++) {
      Field field = fields.get(i);
      allFinal &= Modifier.isFinal(field.getModifiers());
      boxes += field.getType().isPrimitive() ? 1 : 0;
      try {
        Object content = Shape.read(field, value);
        parts[i] = field.getType().isPrimitive() ? content : part(content);
      } catch (UnfitException e) {
        hasBrokenCycle |= filled.sharedAs >= 0;
        throw e.in(field);
      }
    }
    if (allFinal && !CopyPlan.anyIn(parts)) {
      return value;
    }
    count(references(parts.length) + (long) BOX_BYTES * boxes);
    copiesHashTableByFields |= value instanceof Set || value instanceof Map;
    return value instanceof Record
        ? CopyPlan.built(parts, Instances.builder(value, fields))
        : filled;
  }

  private Object encoded(Object value, Codec codec) throws UnfitException {
    Class<?> type = value.getClass();
    String obstacle = codec.obstacle(type);
    if (obstacle != null) {
      throw new UnfitException(obstacle);
    }
    // What the codec returns need not show an entity that it will make again.
    holdsEntity = holdsEntity || (codecs.hasEntityTypes() && reachesEntity(value));
    @Nullable Object[] parts = parts(new Object[] {codec.encode(value)});
    return CopyPlan.built(parts, made -> codec.decode(requireNonNull(made[0]), type));
  }

  private boolean reachesEntity(Object root) {
    int[] searched = {0};
    return Reachable.anyMatch(
        root,
        object ->
            !Shape.of(object.getClass()).isAtom
                && (codecs.isEntity(object.getClass()) || ++searched[0] > MAX_SEARCHED));
  }

  private @Nullable Object[] parts(@Nullable Object[] contents) throws UnfitException {
    count(references(contents.length));
    @Nullable Object[] parts = new Object[contents.length];
    for (int i = 0; i < parts.length; i++) {
      parts[i] = part(contents[i]);
    }
    return parts;
  }

  private void count(long more) throws UnfitException {
    bytes += more;
    if (bytes > maxBytes) {
      throw new UnfitException("is larger than " + maxBytes + " bytes, the limit for one entry");
    }
  }

  private static long references(int count) {
    return HeapSizes.array((long) count * HeapSizes.REFERENCE);
  }
}
