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

/** Compares two results by content, whether or not their classes override {@code equals}. */
final class DeepEquals {
  private final Codecs codecs;

  /** The pairs being compared. Meeting one again counts as equal, which ends cycles. */
  private final IdentityHashMap<Object, Object> inProgress = new IdentityHashMap<>();

  DeepEquals(Codecs codecs) {
    this.codecs = codecs;
  }

  boolean areEqual(@Nullable Object left, @Nullable Object right) {
    if (left == right || left == null || right == null) {
      return left == right;
    }
    if (ClassInfo.of(left.getClass()).isScalar || left instanceof Date) {
      return left.equals(right);
    }
    if (inProgress.put(left, right) == right) {
      return true;
    }
    try {
      return haveEqualParts(left, right);
    } finally {
      inProgress.remove(left);
    }
  }

  private boolean haveEqualParts(Object left, Object right) {
    if (left instanceof Optional<?> one && right instanceof Optional<?> other) {
      return areEqual(one.orElse(null), other.orElse(null));
    }
    if (left instanceof Map<?, ?> one && right instanceof Map<?, ?> other) {
      return areEqualInAnyOrder(pairs(one), pairs(other));
    }
    if (left instanceof Set<?> one && right instanceof Set<?> other) {
      return areEqualInAnyOrder(one, other);
    }
    if (left instanceof Collection<?> one && right instanceof Collection<?> other) {
      return areEqual(one.toArray(), other.toArray());
    }
    // Proxies of the same interfaces have different classes in different class loaders.
    boolean areProxies =
        Proxy.isProxyClass(left.getClass()) && Proxy.isProxyClass(right.getClass());
    Codec codec = codecs.preferred(left.getClass());
    if (codec != null
        && (left.getClass() == right.getClass()
            || (areProxies && codec.handles(right.getClass())))) {
      return areEqual(codec.encode(left), codec.encode(right));
    }
    if (left.getClass() != right.getClass()) {
      return false;
    }
    if (left instanceof Object[] one && right instanceof Object[] other) {
      return one.length == other.length
          && IntStream.range(0, one.length).allMatch(i -> areEqual(one[i], other[i]));
    }
    if (left.getClass().isArray()) {
      return Objects.deepEquals(left, right);
    }
    if (codecs.lastResort(left.getClass()) != null && left.equals(right)) {
      return true;
    }
    try {
      return ClassInfo.of(left.getClass()).fields().stream()
          .allMatch(field -> areEqual(ClassInfo.read(field, left), ClassInfo.read(field, right)));
    } catch (UnfitException e) {
      return left.equals(right);
    }
  }

  private static List<List<@Nullable Object>> pairs(Map<?, ?> map) {
    List<List<@Nullable Object>> pairs = new ArrayList<>();
    map.forEach((key, value) -> pairs.add(Arrays.<@Nullable Object>asList(key, value)));
    return pairs;
  }

  /** Takes linear time if both iterate in the same order, as they nearly always do. */
  private boolean areEqualInAnyOrder(Collection<?> left, Collection<?> right) {
    Deque<Optional<?>> unmatched = new ArrayDeque<>();
    right.forEach(element -> unmatched.add(Optional.ofNullable(element)));
    for (Object element : left) {
      Iterator<Optional<?>> candidates = unmatched.iterator();
      do {
        if (!candidates.hasNext()) {
          return false;
        }
      } while (!areEqual(element, candidates.next().orElse(null)));
      candidates.remove();
    }
    return unmatched.isEmpty();
  }
}
