package dev.txcache.spring.internal.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.GrantedAuthority;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.util.ReflectionUtils;

/**
 * Sums up security contexts as a digest of all that they hold, field by field.
 *
 * <p>A name would not do, nor would {@code equals}, which for most principals compares only names:
 * two tenants can each have an "admin". Left out is what differs between two logins of one user:
 * secrets, the address and session, the order of authorities, and when they were granted.
 */
final class CallerFingerprint {
  private static final int MAX_OBJECTS = 10_000;
  private static final int MAX_DEPTH = 32;

  private static final String SECURITY = "org.springframework.security.";
  private static final String LOGIN_DETAILS =
      SECURITY + "web.authentication.WebAuthenticationDetails";
  private static final Set<String> SECRETS = Set.of("credentials", "password");

  private static final ClassValue<List<Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          List<Field> fields = new ArrayList<>();
          ReflectionUtils.doWithFields(type, fields::add, CallerFingerprint::isCompared);
          fields.forEach(ReflectionUtils::makeAccessible);
          fields.sort(Comparator.comparing(Field::toString));
          return fields;
        }
      };

  /** The objects that enclose the one being described, with their depths, to detect cycles. */
  private final IdentityHashMap<Object, Integer> path = new IdentityHashMap<>();

  private int objects;

  private CallerFingerprint() {}

  /**
   * Returns a digest, so that nothing of a user reaches the shared tier.
   *
   * @throws IllegalStateException if a context holds too much
   */
  static String of(List<SecurityContext> contexts) {
    CallerFingerprint walk = new CallerFingerprint();
    List<String> parts = new ArrayList<>();
    for (SecurityContext context : contexts) {
      parts.add(walk.describe(context));
      // The name and the authorities may be computed, and so be in no field.
      Authentication user = context.getAuthentication();
      parts.add(walk.describe(user == null ? null : user.getName()));
      parts.add(walk.describe(user == null ? null : user.getAuthorities()));
    }
    try {
      byte[] text = join("", parts).getBytes(UTF_8);
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  private static boolean isCompared(Field field) {
    return !Modifier.isStatic(field.getModifiers())
        && !isJdk(field.getDeclaringClass())
        && !SECRETS.contains(field.getName())
        && !field.getName().startsWith("$$_hibernate");
  }

  private static boolean isJdk(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader == null || loader == ClassLoader.getPlatformClassLoader();
  }

  private String describe(@Nullable Object value) {
    if (value == null || value.getClass().getName().equals(LOGIN_DETAILS)) {
      return "";
    }
    if (path.containsKey(value)) {
      return "^" + path.get(value);
    }
    if (++objects > MAX_OBJECTS || path.size() == MAX_DEPTH) {
      throw new IllegalStateException("The security context holds too much to be part of a key");
    }
    path.put(value, path.size());
    String text = describeContent(value);
    path.remove(value);
    return text;
  }

  private String describeContent(Object value) {
    Class<?> type = value.getClass();
    String name = type.getName();
    if (value instanceof Enum<?> constant) {
      return join(constant.getDeclaringClass().getName(), List.of(constant.name()));
    } else if (value instanceof GrantedAuthority granted && name.startsWith(SECURITY)) {
      return join("authority", List.of(String.valueOf(granted.getAuthority())));
    } else if (value instanceof X509Certificate certificate) {
      return describe(certificate.getSignature());
    } else if (value instanceof byte[] bytes) {
      return join(name, List.of(HexFormat.of().formatHex(bytes)));
    } else if (value instanceof Optional<?> optional) {
      return join(name, List.of(describe(optional.orElse(null))));
    } else if (type.isArray()) {
      return join(
          name,
          each(IntStream.range(0, Array.getLength(value)).mapToObj(i -> Array.get(value, i))));
    } else if (LazyState.isLazyType(type)) {
      return join("lazy", List.of(describe(LazyState.loadedPart(value))));
    } else if (value instanceof Map<?, ?> map) {
      List<String> entries = new ArrayList<>();
      map.forEach((key, item) -> entries.add(join("", each(Stream.of(key, item)))));
      Collections.sort(entries);
      return join("map", List.of(join("", entries), fields(value)));
    } else if (value instanceof Collection<?> elements) {
      List<String> parts = new ArrayList<>(each(elements.stream()));
      if (value instanceof Set || elements.stream().allMatch(GrantedAuthority.class::isInstance)) {
        Collections.sort(parts);
      }
      return join("collection", List.of(join("", parts), fields(value)));
    }
    return join(name, List.of(isJdk(type) ? value.toString() : fields(value)));
  }

  private String fields(Object value) {
    Stream<Field> fields = FIELDS.get(value.getClass()).stream();
    return join("", each(fields.map(field -> ReflectionUtils.getField(field, value))));
  }

  private List<String> each(Stream<?> values) {
    return values.map(this::describe).toList();
  }

  /** Each part comes after its length, so that different parts never give one text. */
  private static String join(String kind, List<String> parts) {
    StringBuilder text = new StringBuilder(kind).append('(');
    parts.forEach(part -> text.append(part.length()).append(':').append(part));
    return text.append(')').toString();
  }
}
