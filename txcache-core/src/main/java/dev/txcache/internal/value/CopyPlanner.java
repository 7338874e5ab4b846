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

/**
 * Captures one result as a {@link Value}. Used once, by one thread.
 *
 * <p>It walks the object graph, keeps each deeply immutable object as it is, and replaces each
 * mutable one with a {@link CopyPlan}. An object that is reached twice gets one plan, so copies
 * have the same sharing and cycles. The walk also adds up the heap that the value will retain, and
 * stops at the size limit.
 */
final class CopyPlanner {
  private static final int MAX_DEPTH = 128;

  /** The size of a plan and of the function that builds its copies. */
  private static final int PLAN_BYTES = 48;

  /** The size of a date and of the calendar fields that it may cache. */
  private static final int DATE_BYTES = 128;

  private static final int BOX_BYTES = 24;

  /** An object with a codec is assumed to hold an entity if it reaches more objects than this. */
  private static final int MAX_SEARCHED = 100_000;

  private static final Object IN_PROGRESS = new Object();
  private static final @Nullable Object[] NO_PARTS = {};

  private final IdentityHashMap<Object, Object> seen = new IdentityHashMap<>(8);
  private final int maxBytes;
  private final Codecs codecs;
  private long bytes;
  private int sharedCount;
  private int depth;
  private boolean holdsEntity;
  private int cyclicReferences;
  private boolean copiesHashTableByFields;

  /** Set once a finished plan refers to a failed one. No last-resort codec can repair that. */
  private boolean hasBrokenCycle;

  CopyPlanner(int maxBytes, Codecs codecs) {
    this.codecs = codecs;
    this.maxBytes = maxBytes;
  }

  Value capture(@Nullable Object result) throws UnfitException {
    try {
      Value value = new Value(plan(result), sharedCount, (int) bytes, holdsEntity);
      // A trial copy makes a constructor or collection that throws fail now, and not on a hit.
      Object copy = value.get();
      if ((cyclicReferences > 0 || copiesHashTableByFields)
          && ObjectWalker.anyMatch(requireNonNull(copy), CopyPlanner::cannotFindOwnKeys)) {
        throw new UnfitException(
            "holds a set or map whose copy cannot find its keys, since their hash codes depend on a cycle or on identity; use a list, or a codec");
      }
      return value;
    } catch (RuntimeException e) {
      throw new UnfitException("could not be copied: " + e.getClass().getName());
    }
  }

  private static boolean cannotFindOwnKeys(Object object) {
    Object keys = object instanceof Map<?, ?> map ? map.keySet() : object;
    return !ClassInfo.of(object.getClass()).isLazy
        && keys instanceof Set<?> set
        && !set.stream().allMatch(set::contains);
  }

  /** Returns the value itself if it is deeply immutable, and otherwise its {@link CopyPlan}. */
  private @Nullable Object plan(@Nullable Object value) throws UnfitException {
    if (value == null) {
      return null;
    }
    ClassInfo info = ClassInfo.of(value.getClass());
    if (info.isScalar) {
      addBytes(HeapSizes.scalar(value));
      return value;
    }

    Object known = seen.putIfAbsent(value, IN_PROGRESS);
    if (known == IN_PROGRESS || depth == MAX_DEPTH) {
      throw UnfitException.ofType(value.getClass(), "is cyclic or nested too deeply");
    }
    if (known instanceof CopyPlan plan) {
      plan.sharedSlot = plan.sharedSlot < 0 ? sharedCount++ : plan.sharedSlot;
      cyclicReferences += plan.isCyclic ? 1 : 0;
    }
    if (known == null) {
      holdsEntity = holdsEntity || codecs.isEntity(value.getClass());
      int cyclicBefore = cyclicReferences;
      depth++;
      try {
        known = planComposite(value, info);
      } finally {
        depth--;
        // An unfinished plan must not be found again if a codec takes over an enclosing object.
        seen.remove(value);
      }
      seen.put(value, known);
      if (known instanceof CopyPlan plan) {
        plan.isCyclic = cyclicReferences > cyclicBefore;
        addBytes(PLAN_BYTES);
      } else {
        addBytes(HeapSizes.instance(value.getClass()));
      }
    }
    return known;
  }

  @SuppressWarnings("JavaUtilDate") // the caller's choice of type
  private Object planComposite(Object value, ClassInfo info) throws UnfitException {
    Codec codec = codecs.preferred(value.getClass());
    if (codec != null) {
      return planWithCodec(value, codec);
    }
    if (value.getClass().isArray()) {
      return planArray(value);
    }
    if (value instanceof Optional<?> optional) {
      @Nullable Object[] parts = planAll(new @Nullable Object[] {optional.orElse(null)});
      return CopyPlan.anyIn(parts)
          ? CopyPlan.fromParts(parts, copies -> Optional.ofNullable(copies[0]))
          : value;
    }
    if (value instanceof Date date && ClassInfo.isJdk(value.getClass())) {
      addBytes(DATE_BYTES);
      Date original = (Date) date.clone();
      return CopyPlan.fromParts(NO_PARTS, none -> original.clone());
    }
    Class<?> type = value.getClass();
    Object wrapped = CollectionViews.canWrap(type) ? CollectionViews.unwrap(value) : null;
    if (wrapped != null) {
      return CopyPlan.fromParts(
          planAll(new Object[] {wrapped}), copies -> CollectionViews.wrap(type, copies[0]));
    }
    if (Containers.isSupported(value)) {
      Field shared = fieldSharedByClones(value);
      if (shared == null) {
        return planContainer(value);
      }
      if (!info.isPlainData()) {
        throw new UnfitException("can change, and is not copied by clone()").inField(shared);
      }
    }
    try {
      return planObject(value, info.fields());
    } catch (UnfitException e) {
      Codec lastResort = codecs.lastResort(value.getClass());
      if (lastResort == null || hasBrokenCycle) {
        throw e;
      }
      return planWithCodec(value, lastResort);
    }
  }

  private Object planContainer(Object container) throws UnfitException {
    @Nullable Object[] parts = planAll(Containers.contents(container));
    if (Containers.isShareable(container) && !CopyPlan.anyIn(parts)) {
      // The hash table of a set or map is half empty, so its references count twice.
      addBytes(container instanceof List ? 0 : referenceBytes(parts.length));
      return container;
    }
    ContainerBuilder builder = ContainerBuilder.of(container);
    Object prototype = builder.prototype();
    if (prototype != null) {
      // The empty prototype can still retain anything, for example through its comparator.
      ObjectWalker.anyMatch(
          prototype,
          kept -> {
            bytes += HeapSizes.of(kept);
            return bytes > maxBytes;
          });
      addBytes(container instanceof EnumMap<?, ?> map ? referenceBytes(capacityOf(map)) : 0);
    }
    return CopyPlan.fromParts(parts, builder.build());
  }

  /** Returns the length of the map's array, or a guess if no key reveals the enum type. */
  private static int capacityOf(EnumMap<?, ?> map) {
    return map.isEmpty()
        ? 256
        : map.keySet().iterator().next().getDeclaringClass().getEnumConstants().length;
  }

  /** Returns a field whose mutable content the container shares with its clones, or null. */
  private @Nullable Field fieldSharedByClones(Object container) throws UnfitException {
    Class<?> type = container.getClass();
    if (ClassInfo.isJdk(type) || !Containers.canClone(type) || ContainerBuilder.isSpringRow(type)) {
      return null;
    }
    Object clone = Containers.cloneOf(container);
    for (Field field : ObjectWalker.referenceFields(type)) {
      Object content = ClassInfo.read(field, container);
      try {
        if (content == ClassInfo.read(field, clone)
            && !(content instanceof Comparator)
            && plan(content) instanceof CopyPlan) {
          return field;
        }
      } catch (UnfitException e) {
        throw e.inField(field);
      }
    }
    return null;
  }

  private Object planArray(Object array) throws UnfitException {
    Class<?> element = array.getClass().getComponentType();
    int length = Array.getLength(array);
    if (element.isPrimitive()) {
      addBytes(HeapSizes.of(array));
      Object original = copyOf(array, element, length);
      return CopyPlan.fromParts(NO_PARTS, none -> copyOf(original, element, length));
    }
    return CopyPlan.fromParts(planAll((Object[]) array), copies -> copyOf(copies, element, length));
  }

  private static Object copyOf(Object source, Class<?> element, int length) {
    Object copy = Array.newInstance(element, length);
    System.arraycopy(source, 0, copy, 0, length);
    return copy;
  }

  private Object planObject(Object value, List<Field> fields) throws UnfitException {
    // Without the cache all callers would get this same object, and may compare it by identity.
    if (Singletons.fieldHolding(value) != null) {
      return value;
    }
    CopyPlan.ByFields plan = new CopyPlan.ByFields(value.getClass(), fields);
    if (!(value instanceof Record)) {
      seen.put(value, plan);
    }
    @Nullable Object[] parts = plan.parts;
    boolean allFinal = true;
    int boxes = 0;
    for (int i = 0; i < parts.length; i++) {
      Field field = fields.get(i);
      allFinal &= Modifier.isFinal(field.getModifiers());
      boxes += field.getType().isPrimitive() ? 1 : 0;
      try {
        Object content = ClassInfo.read(field, value);
        parts[i] = field.getType().isPrimitive() ? content : plan(content);
      } catch (UnfitException e) {
        hasBrokenCycle |= plan.sharedSlot >= 0;
        throw e.inField(field);
      }
    }
    if (allFinal && !CopyPlan.anyIn(parts)) {
      return value;
    }
    addBytes(referenceBytes(parts.length) + (long) BOX_BYTES * boxes);
    copiesHashTableByFields |= value instanceof Set || value instanceof Map;
    return value instanceof Record
        ? CopyPlan.fromParts(parts, Instantiator.recordBuilder(value, fields))
        : plan;
  }

  private Object planWithCodec(Object value, Codec codec) throws UnfitException {
    Class<?> type = value.getClass();
    String obstacle = codec.obstacle(type);
    if (obstacle != null) {
      throw new UnfitException(obstacle);
    }
    // Searches the original, since the encoded form may hide an entity that decoding recreates.
    holdsEntity = holdsEntity || (codecs.hasEntityTypes() && reachesEntity(value));
    @Nullable Object[] parts = planAll(new Object[] {codec.encode(value)});
    return CopyPlan.fromParts(parts, copies -> codec.decode(requireNonNull(copies[0]), type));
  }

  private boolean reachesEntity(Object root) {
    int[] searched = {0};
    return ObjectWalker.anyMatch(
        root,
        object ->
            !ClassInfo.of(object.getClass()).isScalar
                && (codecs.isEntity(object.getClass()) || ++searched[0] > MAX_SEARCHED));
  }

  private @Nullable Object[] planAll(@Nullable Object[] contents) throws UnfitException {
    addBytes(referenceBytes(contents.length));
    @Nullable Object[] parts = new Object[contents.length];
    for (int i = 0; i < parts.length; i++) {
      parts[i] = plan(contents[i]);
    }
    return parts;
  }

  private void addBytes(long more) throws UnfitException {
    bytes += more;
    if (bytes > maxBytes) {
      throw new UnfitException("is larger than " + maxBytes + " bytes, the limit for one entry");
    }
  }

  private static long referenceBytes(int count) {
    return HeapSizes.array((long) count * HeapSizes.REFERENCE);
  }
}
