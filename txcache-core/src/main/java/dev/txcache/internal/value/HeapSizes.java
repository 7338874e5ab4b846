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
 * Estimates the heap that single objects take on HotSpot.
 *
 * <p>Some immutable objects grow, by remembering what they have been asked. Callers share them, so
 * they are counted as grown.
 */
public final class HeapSizes {
  /** ZGC and heaps of 32 GB or more do not compress references. */
  static final int REFERENCE = System.getProperty("java.vm.compressedOopsMode") == null ? 8 : 4;

  /** G1 gives whole regions to an array of half a region or more. */
  private static final long REGION =
      Long.highestOneBit(
          Math.max(1 << 20, Math.min(Runtime.getRuntime().maxMemory() / 1024 - 1, 32 << 20)));

  private static final int BYTES_PER_ELEMENT = 10 * REFERENCE;

  private static final ClassValue<Long> INSTANCES =
      new ClassValue<>() {
        @Override
        protected Long computeValue(Class<?> type) {
          long bytes = 12;
          for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            bytes +=
                Arrays.stream(owner.getDeclaredFields())
                    .filter(field -> !Modifier.isStatic(field.getModifiers()))
                    .mapToInt(field -> slot(field.getType()))
                    .sum();
          }
          return roundUp(bytes, 8);
        }
      };

  private HeapSizes() {}

  /** Returns the size of an array whose elements take so many bytes. */
  public static long array(long contents) {
    long bytes = roundUp(16 + contents, 8);
    return bytes < REGION / 2 ? bytes : roundUp(bytes, REGION);
  }

  /** Returns the size of an object, without those that {@link Reachable} finds in it. */
  static long of(Object object) {
    Class<?> type = object.getClass();
    if (Shape.of(type).isAtom) {
      return atom(object);
    }
    if (type.isArray()) {
      return array((long) Array.getLength(object) * slot(type.getComponentType()));
    }
    long elements =
        !Reachable.showsContents(object)
            ? 0
            : object instanceof Map<?, ?> map ? map.size() : ((Collection<?>) object).size();
    return instance(type) + elements * BYTES_PER_ELEMENT;
  }

  static long instance(Class<?> type) {
    return INSTANCES.get(type);
  }

  static long atom(Object atom) {
    if (atom instanceof String text) {
      return string(text);
    }
    if (atom instanceof Integer) {
      return 16;
    }
    if (atom instanceof BigDecimal number) {
      // It keeps its text once that is asked for.
      return 40 + integer(4L * number.precision()) + latin1(number.precision() + 2L);
    }
    if (atom instanceof BigInteger number) {
      return integer(number.bitLength());
    }
    if (atom instanceof Number) {
      return 24;
    }
    if (atom instanceof Enum
        || atom instanceof Boolean
        || atom instanceof Class
        || atom instanceof Currency) {
      return 0;
    }
    return atom instanceof UUID ? 32 : rarerAtom(atom);
  }

  private static long rarerAtom(Object atom) {
    if (atom instanceof URI uri) {
      // It keeps its text, its parts, and all that follows the scheme, and each of them decoded.
      String text = uri.toString();
      String authority = uri.getRawAuthority();
      long once = string(text) + (authority == null ? 0 : string(authority) / 2);
      return 240 + once * (text.indexOf('%') < 0 ? 3 : 7);
    }
    if (atom instanceof Locale locale) {
      return 128 + string(locale.toString()) * (locale.hasExtensions() ? 8 : 2);
    }
    if (atom instanceof InetAddress address) {
      return 120 + string(address.toString());
    }
    if (atom instanceof LocalDateTime) {
      return 72;
    }
    if (atom instanceof OffsetDateTime time) {
      return 96 + zone(time.getOffset());
    }
    if (atom instanceof OffsetTime time) {
      return 48 + zone(time.getOffset());
    }
    if (atom instanceof ZonedDateTime time) {
      return 96 + zone(time.getZone());
    }
    return atom instanceof ZoneId zone ? zone(zone) : 24;
  }

  /** The JDK shares the offsets of whole quarters of an hour, and the rules of named regions. */
  private static long zone(ZoneId zone) {
    if (zone instanceof ZoneOffset offset) {
      return offset.getTotalSeconds() % 900 == 0 ? 0 : 72;
    }
    return zone.getId().indexOf(':') < 0 ? 80 : 280;
  }

  private static long integer(long bits) {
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

  private static int slot(Class<?> type) {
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
