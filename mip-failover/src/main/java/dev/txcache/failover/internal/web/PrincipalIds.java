package dev.txcache.failover.internal.web;

import java.beans.PropertyDescriptor;
import java.lang.reflect.Method;
import java.security.Principal;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Finds the ids of a user and its tenant among a principal's properties and claims.
 *
 * <p>They are chosen by name. The rest cannot be compared, since a refreshed token or the request's
 * own work changes it, and the retry must still get its reply.
 */
final class PrincipalIds {
  private static final int MAX_DEPTH = 5;

  private static final String PARTY =
      "(account|company|customer|org|organi[sz]ation|realm|tenant|user|workspace)";

  /** A claim's name may begin with a namespace, as in custom:tenant_id. */
  private static final Pattern ID =
      Pattern.compile(
          "(?i)(.*[/:.])?(iss|sub|tid|"
              + PARTY
              + "|("
              + PARTY
              + "[-_]?)?(uu)?id|(realm|tenant)[-_]?(code|key|name|slug))");

  private static final Pattern HOLDER =
      Pattern.compile("attributes|claims|details|principal|tokenAttributes");

  private final Map<String, String> found = new HashMap<>();

  private PrincipalIds() {}

  /** Returns each by its path, such as {@code .principal.tenant.id}. */
  static Map<String, String> of(@Nullable Principal user) {
    PrincipalIds ids = new PrincipalIds();
    ids.search("", user, 0);
    return ids.found;
  }

  private void search(String path, @Nullable Object holder, int depth) {
    if (holder == null || depth == MAX_DEPTH) {
      return;
    }
    if (holder instanceof Map<?, ?> claims) {
      claims.forEach((name, value) -> visit(path, String.valueOf(name), () -> value, depth));
      return;
    }
    for (PropertyDescriptor property : BeanUtils.getPropertyDescriptors(holder.getClass())) {
      Method getter = property.getReadMethod();
      if (getter != null) {
        visit(path, property.getName(), () -> read(getter, holder), depth);
      }
    }
  }

  private void visit(String path, String name, Supplier<@Nullable Object> property, int depth) {
    boolean isId = ID.matcher(name).matches();
    Object value = isId || HOLDER.matcher(name).matches() ? property.get() : null;
    if (value == null || !BeanUtils.isSimpleValueType(value.getClass())) {
      search(path + "." + name, value, depth + 1);
    } else if (isId) {
      found.put(path + "." + name, value.toString());
    }
  }

  /** A lazy entity of a closed session gives only its id. */
  private static @Nullable Object read(Method getter, Object holder) {
    try {
      ReflectionUtils.makeAccessible(getter);
      return ReflectionUtils.invokeMethod(getter, holder);
    } catch (RuntimeException e) {
      return null;
    }
  }
}
