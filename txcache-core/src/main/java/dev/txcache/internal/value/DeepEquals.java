package dev.txcache.internal.value;

import java.lang.reflect.Proxy;
import java.sql.Date;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Compares two results by all that they hold, whether or not their classes define equality. */
final class DeepEquals {
  private final Codecs codecs;

  /** Pairs under comparison are taken for alike, which ends cycles. */
  private final IdentityHashMap<Object, Object> assumed = new IdentityHashMap<>();

  DeepEquals(Codecs codecs) {
    this.codecs = codecs;
  }

  boolean alike(@Nullable Object left, @Nullable Object right) {
    if (left == right || left == null || right == null) {
      return left == right;
    }
    if (Shape.of(left.getClass()).isAtom || left instanceof Date) {
      return left.equals(right);
    }
    if (assumed.put(left, right) == right) {
      return true;
    }
    try {
      return partsAlike(left, right);
    } finally {
      assumed.remove(left);
    }
  }

  private boolean partsAlike(Object left, Object right) {
    if (left instanceof Optional<?> one && right instanceof Optional<?> other) {
      return alike(one.orElse(null), other.orElse(null));
    }
    if (left instanceof Map<?, ?> one && right instanceof Map<?, ?> other) {
      return alikeInAnyOrder(pairs(one), pairs(other));
    }
    if (left instanceof Set<?> one && right instanceof Set<?> other) {
      return alikeInAnyOrder(one, other);
    }
    if (left instanceof Collection<?> one && right instanceof Collection<?> other) {
      return alike(one.toArray(), other.toArray());
    }
    // Proxies of the same interfaces are of other classes in other loaders.
    boolean areProxies =
        Proxy.isProxyClass(left.getClass()) && Proxy.isProxyClass(right.getClass());
    Codec codec = codecs.firstChoice(left.getClass());
    if (codec != null
        && (left.getClass() == right.getClass()
            || (areProxies && codec.handles(right.getClass())))) {
      return alike(codec.encode(left), codec.encode(right));
    }
    if (left.getClass() != right.getClass()) {
      return false;
    }
    if (left instanceof Object[] one && right instanceof Object[] other) {
      return one.length == other.length
          && IntStream.range(0, one.length).allMatch(i -> alike(one[i], other[i]));
    }
    if (left.getClass().isArray()) {
      return Objects.deepEquals(left, right);
    }
    if (codecs.lastResort(left.getClass()) != null && left.equals(right)) {
      return true;
    }
    try {
      return Shape.of(left.getClass()).fields().stream()
          .allMatch(field -> alike(Shape.read(field, left), Shape.read(field, right)));
    } catch (UnfitException e) {
      return left.equals(right);
    }
  }

  private static List<List<@Nullable Object>> pairs(Map<?, ?> map) {
    List<List<@Nullable Object>> pairs = new ArrayList<>();
    map.forEach((key, value) -> pairs.add(Arrays.<@Nullable Object>asList(key, value)));
    return pairs;
  }

  /** Linear if the orders agree, as they nearly always do. */
  private boolean alikeInAnyOrder(Collection<?> left, Collection<?> right) {
    Deque<Optional<?>> unmatched = new ArrayDeque<>();
    right.forEach(element -> unmatched.add(Optional.ofNullable(element)));
    for (Object element : left) {
      Iterator<Optional<?>> candidates = unmatched.iterator();
      do {
        if (!candidates.hasNext()) {
          return false;
        }
      } while (!alike(element, candidates.next().orElse(null)));
      candidates.remove();
    }
    return unmatched.isEmpty();
  }
}
