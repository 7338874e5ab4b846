package dev.txcache.spring.internal.cache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.log.Tags;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.util.ObjectUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Turns one of Spring's keys into the tags by which it is evicted. An eviction always matches a key
 * that is {@code equals}. It may match others too, which costs only a hit.
 *
 * <p>Where the JDK or the compiler defines a part's {@code equals}, the part is written as text,
 * which is the same in every process. For any other part, only {@code hashCode} is known to agree
 * with {@code equals}, and it can differ between processes. So such parts tell keys apart in the
 * process that evicts, and are wildcards in the others.
 */
final class EvictionKey {
  private static final int MAX_DEPTH = 16;
  private static final Set<Class<?>> WRITTEN_AS_TEXT =
      Set.of(
          String.class,
          Character.class,
          Boolean.class,
          Byte.class,
          Short.class,
          Integer.class,
          Long.class,
          Float.class,
          Double.class,
          BigInteger.class,
          BigDecimal.class,
          UUID.class,
          Class.class);
  private static final Field SIMPLE_KEY_PARTS =
      requireNonNull(ReflectionUtils.findField(SimpleKey.class, "params"));

  static {
    ReflectionUtils.makeAccessible(SIMPLE_KEY_PARTS);
  }

  private final long senderMask;
  private final StringBuilder text = new StringBuilder();
  private final StringBuilder hashes = new StringBuilder();

  EvictionKey(Object key, long senderMask) {
    this.senderMask = senderMask;
    write(key, 0);
  }

  /**
   * Returns the mask that marks one process's evictions. Exactly half of its bits are set, so any
   * other process's mask has a bit outside it, and a tag with the inverse mask matches only others.
   */
  static long randomSenderMask() {
    return new SecureRandom()
        .longs()
        .filter(bits -> Long.bitCount(bits) == Long.SIZE / 2)
        .findFirst()
        .orElseThrow();
  }

  static @Nullable Object[] partsOf(SimpleKey key) {
    return (Object[]) requireNonNull(ReflectionUtils.getField(SIMPLE_KEY_PARTS, key));
  }

  /** Returns an estimate of the heap that the key takes. */
  int bytes() {
    return 2 * text.length() + 16 * hashes.length();
  }

  /** Returns the tags of a method's result under this key. */
  long[] resultTags(String cache) {
    return hashes.isEmpty()
        ? entryTags(cache, text, -1L)
        : union(entryTags(cache, text, ~senderMask), entryTags(cache, textWithHashes(), -1L));
  }

  /** Returns the tags of a value that was put. Only other processes' changes match them. */
  long[] putTags(String cache, String tenant) {
    String puts = putsOf(cache);
    return union(
        entryTags(puts, text, ~senderMask),
        entryTags(puts, text + tenant, ~senderMask),
        entryTags(puts, "", ~senderMask));
  }

  /** Returns the changes that evict every result and put value under this key. */
  long[] eviction(String cache) {
    return union(resultEviction(cache), evictionTags(putsOf(cache), text, senderMask));
  }

  /** Returns the changes of a put, which evict results and only this tenant's put value. */
  long[] replacement(String cache, String tenant) {
    return union(resultEviction(cache), evictionTags(putsOf(cache), text + tenant, senderMask));
  }

  /** Returns the changes that evict everything in a cache. */
  static long[] clearing(String cache, long senderMask) {
    return union(Tags.ofEviction(cache, null), evictionTags(putsOf(cache), "", senderMask));
  }

  private long[] resultEviction(String cache) {
    long[] everywhere = evictionTags(cache, text, senderMask);
    return hashes.isEmpty()
        ? everywhere
        : union(everywhere, evictionTags(cache, textWithHashes(), senderMask));
  }

  private String textWithHashes() {
    return text + "@" + senderMask + hashes;
  }

  private static String putsOf(String cache) {
    return cache + "\0put";
  }

  private static long[] entryTags(String cache, CharSequence key, long mask) {
    return withKeyMask(Tags.ofEntry(cache, key.toString().getBytes(UTF_8)), mask);
  }

  private static long[] evictionTags(String cache, CharSequence key, long mask) {
    return withKeyMask(Tags.ofEviction(cache, key.toString().getBytes(UTF_8)), mask);
  }

  /** Sets the mask of the key's tag, which comes last. The cache's own tag comes first. */
  private static long[] withKeyMask(long[] tags, long mask) {
    tags[tags.length - 1] = mask;
    return tags;
  }

  private static long[] union(long[]... parts) {
    TagSet all = new TagSet();
    for (long[] part : parts) {
      all.addAll(part);
    }
    return all.toArray();
  }

  /** Types are left out, since Redis takes 1, 1L and "1" for one key. */
  @SuppressWarnings("JavaUtilDate") // the caller's choice of type
  private void write(@Nullable Object part, int depth) {
    if (part == null
        || WRITTEN_AS_TEXT.contains(part.getClass())
        || part.getClass().getPackageName().equals("java.time")) {
      text.append(part);
    } else if (part instanceof Enum<?> constant) {
      text.append(constant.name());
    } else if (part instanceof Date date) {
      text.append(date.getTime());
    } else {
      List<?> inner = depth == MAX_DEPTH ? null : partsComparedIn(part);
      if (inner == null) {
        text.append('?');
        // The hash of an array is its identity's.
        hashes.append(',').append(depth == MAX_DEPTH ? 0 : part.hashCode());
      } else {
        text.append('[');
        inner.forEach(each -> write(each, depth + 1));
      }
    }
    text.append(',');
  }

  /** Returns the values that the part's {@code equals} compares, or null if they are not known. */
  private static @Nullable List<?> partsComparedIn(Object part) {
    if (part instanceof List<?> list) {
      return list;
    } else if (part instanceof Optional<?> optional) {
      return optional.stream().toList();
    } else if (part instanceof SimpleKey key) {
      return Arrays.asList(partsOf(key));
    } else if (part.getClass().isArray()) {
      return Arrays.asList(ObjectUtils.toObjectArray(part));
    }
    return part instanceof Record record ? RecordEquality.componentsIfComparedByAll(record) : null;
  }
}
