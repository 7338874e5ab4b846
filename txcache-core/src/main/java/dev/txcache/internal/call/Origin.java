package dev.txcache.internal.call;

import java.lang.reflect.Proxy;
import java.util.Arrays;

/**
 * What tells a function from every other, in any process of the same build.
 *
 * @param loader finds the classes of its results
 */
public record Origin(String identity, ClassLoader loader) {
  /** For a function of this class, or of a lambda or proxy, whose own names vary. */
  public static Origin of(Class<?> owner, String member) {
    String name =
        Proxy.isProxyClass(owner)
            ? Arrays.stream(owner.getInterfaces()).map(Class::getName).toList().toString()
            : (owner.isHidden() ? owner.getNestHost() : owner).getName();
    // A library's class, such as a repository's, can return the application's.
    ClassLoader own = owner.getClassLoader();
    ClassLoader context = Thread.currentThread().getContextClassLoader();
    for (ClassLoader each = context; each != null; each = each.getParent()) {
      if (own == null || each.equals(own)) {
        return new Origin(name + " " + member, context);
      }
    }
    return new Origin(name + " " + member, own == null ? ClassLoader.getSystemClassLoader() : own);
  }
}
