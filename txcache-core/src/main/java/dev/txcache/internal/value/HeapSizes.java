package dev.txcache.internal.value;

import java.lang.reflect.Array;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.URI;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Collection;
import java.util.Currency;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/**
 * Estimates the heap that single objects take on HotSpot, in bytes.
 *
 * <p>Some immutable objects grow by caching derived values, such as their text. Callers share these
 * objects with the cache, so they are counted at their full size.
 */
public final class HeapSizes {
  /** ZGC and heaps of 32 GB or more do not compress references. */
  static final int REFERENCE = System.getProperty("java.vm.compressedOopsMode") == null ? 8 : 4;

  /** G1 gives whole regions to an array of half a region or more. */
  private static final long REGION =
      Long.highestOneBit(
          Math.max(1 << 20, Math.min(Runtime.getRuntime().maxMemory() / 1024 - 1, 32 << 20)));

  private static final int BYTES_PER_ELEMENT = 10 * REFERENCE;

  private static final ClassValue<Long> INSTANCE_BYTES =
      ClassInfo.perClass(
          type -> {
            long bytes = 12;
            for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
              bytes +=
                  Arrays.stream(owner.getDeclaredFields())
                      .filter(field -> !Modifier.isStatic(field.getModifiers()))
                      .mapToInt(field -> fieldBytes(field.getType()))
                      .sum();
            }
            return roundUp(bytes, 8);
          });

  private HeapSizes() {}

  /** Returns the size of an array whose elements take {@code contents} bytes in all. */
  public static long array(long contents) {
    long bytes = roundUp(16 + contents, 8);
    return bytes < REGION / 2 ? bytes : roundUp(bytes, REGION);
  }

  /** Returns an object's size, excluding the objects that {@link ObjectWalker} reaches from it. */
  static long of(Object object) {
    Class<?> type = object.getClass();
    if (ClassInfo.of(type).isScalar) {
      return scalar(object);
    }
    if (type.isArray()) {
      return array((long) Array.getLength(object) * fieldBytes(type.getComponentType()));
    }
    long elements =
        !ObjectWalker.isKnownContainer(object)
            ? 0
            : object instanceof Map<?, ?> map ? map.size() : ((Collection<?>) object).size();
    return instance(type) + elements * BYTES_PER_ELEMENT;
  }

  static long instance(Class<?> type) {
    return INSTANCE_BYTES.get(type);
  }

  static long scalar(Object scalar) {
    if (scalar instanceof String text) {
      return string(text);
    }
    if (scalar instanceof Integer) {
      return 16;
    }
    if (scalar instanceof BigDecimal number) {
      // A BigDecimal caches the result of toString.
      return 40 + bigInteger(4L * number.precision()) + latin1(number.precision() + 2L);
    }
    if (scalar instanceof BigInteger number) {
      return bigInteger(number.bitLength());
    }
    if (scalar instanceof Number) {
      return 24;
    }
    if (scalar instanceof Enum
        || scalar instanceof Boolean
        || scalar instanceof Class
        || scalar instanceof Currency) {
      return 0;
    }
    return scalar instanceof UUID ? 32 : uncommonScalar(scalar);
  }

  private static long uncommonScalar(Object scalar) {
    if (scalar instanceof URI uri) {
      // A URI caches its text, its components and all after the scheme, both raw and decoded.
      String text = uri.toString();
      String authority = uri.getRawAuthority();
      long once = string(text) + (authority == null ? 0 : string(authority) / 2);
      return 240 + once * (text.indexOf('%') < 0 ? 3 : 7);
    }
    if (scalar instanceof Locale locale) {
      return 128 + string(locale.toString()) * (locale.hasExtensions() ? 8 : 2);
    }
    if (scalar instanceof InetAddress address) {
      return 120 + string(address.toString());
    }
    if (scalar instanceof LocalDateTime) {
      return 72;
    }
    if (scalar instanceof OffsetDateTime time) {
      return 96 + zone(time.getOffset());
    }
    if (scalar instanceof OffsetTime time) {
      return 48 + zone(time.getOffset());
    }
    if (scalar instanceof ZonedDateTime time) {
      return 96 + zone(time.getZone());
    }
    return scalar instanceof ZoneId zone ? zone(zone) : 24;
  }

  /** The JDK shares the offsets of whole quarters of an hour, and the rules of named regions. */
  private static long zone(ZoneId zone) {
    if (zone instanceof ZoneOffset offset) {
      return offset.getTotalSeconds() % 900 == 0 ? 0 : 72;
    }
    return zone.getId().indexOf(':') < 0 ? 80 : 280;
  }

  private static long bigInteger(long bits) {
    return 40 + array(bits / 8);
  }

  private static long string(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) > 0xFF) {
        return latin1(2L * text.length());
      }
    }
    return latin1(text.length());
  }

  private static long latin1(long length) {
    return 24 + array(length);
  }

  private static int fieldBytes(Class<?> type) {
    if (!type.isPrimitive()) {
      return REFERENCE;
    }
    if (type == byte.class || type == boolean.class) {
      return 1;
    }
    if (type == char.class || type == short.class) {
      return 2;
    }
    return type == int.class || type == float.class ? 4 : 8;
  }

  private static long roundUp(long bytes, long unit) {
    return (bytes + unit - 1) & -unit;
  }
}
