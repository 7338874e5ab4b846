package dev.txcache.failover;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A digest of what must be the same for all calls with one id. It is stored with the result.
 *
 * @param text what is stored: format 1, or for a bean's method format 2, which adds the bean's name
 * @param withoutBean the same in format 1
 */
record Fingerprint(String text, String withoutBean) {
  static Fingerprint of(List<String> sites, String arguments, @Nullable String bean) {
    String call = digest(String.join(",", sites) + ":" + arguments);
    return new Fingerprint(
        bean == null ? "1:" + call : "2:" + call + ":" + digest(bean), "1:" + call);
  }

  /** A request that was stored without a bean's name matches any bean that has the method. */
  boolean matches(String stored) {
    return stored.equals(text) || stored.equals(withoutBean);
  }

  private static String digest(String text) {
    try {
      byte[] digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
      return Base64.getUrlEncoder().withoutPadding().encodeToString(digest);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
