package dev.txcache.failover.internal.web;

import dev.txcache.failover.internal.json.ArgumentJson;
import java.beans.PropertyDescriptor;
import java.lang.reflect.Method;
import java.security.Principal;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

  private static final Pattern OWN_ID = named("(user[-_]?)?(uu)?id");
  private static final Pattern TENANT =
      named("iss|sub|tid|(realm|tenant)[-_]?(id|uuid|code|key|name|slug)?");

  /** A request can change these, so they count only for a user that has no id of its own. */
  private static final Pattern MEMBERSHIP =
      named("(account|company|customer|org|organi[sz]ation|workspace)([-_]?(uu)?id)?");

  private static final Pattern HOLDER =
      named("attributes|claims|details|principal|tokenAttributes");
  private static final Pattern WRAPPED_USER = named("delegate|member|.*user");

  /**
   * An object counts by the first of these that it has. A lazy entity gives its id without a load.
   */
  private static final List<String> IDENTIFIERS =
      List.of("id", "uuid", "value", "code", "key", "slug", "name");

  private final Map<String, String> ids = new HashMap<>();
  private final Map<String, String> memberships = new HashMap<>();
  private boolean hasOwnId;

  private PrincipalIds() {}

  /** A claim's name may begin with a namespace, as in custom:tenant_id. */
  private static Pattern named(String names) {
    return Pattern.compile("(?i)(.*[/:.])?(" + names + ")");
  }

  /** Returns each by its path, such as {@code .principal.tenant}. */
  static Map<String, String> of(@Nullable Principal user) {
    PrincipalIds found = new PrincipalIds();
    found.search("", user, 0);
    if (!found.hasOwnId) {
      found.ids.putAll(found.memberships);
    }
    return found.ids;
  }

  private void search(String path, @Nullable Object holder, int depth) {
    if (holder == null || depth == MAX_DEPTH || BeanUtils.isSimpleValueType(holder.getClass())) {
      return;
    }
    Map<String, Supplier<@Nullable Object>> properties = propertiesOf(holder);
    if (properties.containsKey("claims")) {
      // That is the id of a token, and not of its user.
      properties.remove("id");
    }
    boolean isUser = keep(OWN_ID, path, properties, ids);
    hasOwnId |= isUser;
    keep(TENANT, path, properties, ids);
    keep(MEMBERSHIP, path, properties, memberships);
    properties.forEach(
        (name, value) -> {
          if (HOLDER.matcher(name).matches() || (!isUser && WRAPPED_USER.matcher(name).matches())) {
            search(path + "." + name, value.get(), depth + 1);
          }
        });
  }

  /** Returns whether any property of those names has a value. */
  private static boolean keep(
      Pattern names,
      String path,
      Map<String, Supplier<@Nullable Object>> properties,
      Map<String, String> kept) {
    int before = kept.size();
    properties.forEach(
        (name, value) -> {
          String id = names.matcher(name).matches() ? identify(value.get(), 0) : "";
          if (!id.isEmpty()) {
            kept.put(path + "." + name, id);
          }
        });
    return kept.size() > before;
  }

  /** Returns an empty text if the value has no identifier. */
  private static String identify(@Nullable Object value, int depth) {
    if (value == null || depth == MAX_DEPTH) {
      return "";
    } else if (BeanUtils.isSimpleValueType(value.getClass())) {
      return value.toString();
    } else if (value instanceof Optional<?> optional) {
      return identify(optional.orElse(null), depth + 1);
    } else if (value instanceof Collection<?> all) {
      return ArgumentJson.write(
          all.stream().map(each -> identify(each, depth + 1)).sorted().toList());
    }
    Map<String, Supplier<@Nullable Object>> properties = propertiesOf(value);
    for (String name : IDENTIFIERS) {
      Supplier<@Nullable Object> identifier = properties.get(name);
      if (identifier != null) {
        return identify(identifier.get(), depth + 1);
      }
    }
    if (value instanceof Map<?, ?> byName) {
      return identify(byName.keySet(), depth + 1);
    }
    return value instanceof Record
        ? identify(properties.values().stream().map(Supplier::get).toList(), depth + 1)
        : "";
  }

  /** A getter is called only when its value is asked for. */
  private static Map<String, Supplier<@Nullable Object>> propertiesOf(Object holder) {
    Map<String, Supplier<@Nullable Object>> properties = new HashMap<>();
    if (holder instanceof Map<?, ?> claims) {
      claims.forEach((name, value) -> properties.put(String.valueOf(name), () -> value));
      return properties;
    }
    for (PropertyDescriptor property : BeanUtils.getPropertyDescriptors(holder.getClass())) {
      Method getter = property.getReadMethod();
      if (getter != null && getter.getDeclaringClass() != Object.class) {
        properties.put(property.getName(), () -> read(getter, holder));
      }
    }
    return properties;
  }

  /**
   * A getter fails on a lazy entity of a closed session, or on a claim of another form than it
   * expects.
   */
  private static @Nullable Object read(Method getter, Object holder) {
    try {
      ReflectionUtils.makeAccessible(getter);
      return ReflectionUtils.invokeMethod(getter, holder);
    } catch (RuntimeException e) {
      return null;
    }
  }
}
