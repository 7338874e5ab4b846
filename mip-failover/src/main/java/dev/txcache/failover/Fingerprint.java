package dev.txcache.failover;

import dev.txcache.failover.internal.protocol.Digests;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A digest of what must be the same for all calls with one id. It is stored with the result. Format
 * 1 has the sites and arguments, 2 adds a bean's name, and 3 an owner in its place: an HTTP
 * request's endpoint and user, or a bean and its tenant.
 *
 * @param text what is stored
 * @param earlier the same call as an earlier format has it, if there is one
 */
record Fingerprint(String text, @Nullable Fingerprint earlier) {
  private static final String OWNED = "3:";

  static Fingerprint of(List<String> sites, String arguments, @Nullable String bean) {
    String call = digest(sites, arguments);
    Fingerprint plain = new Fingerprint("1:" + call, null);
    return bean == null ? plain : new Fingerprint("2:" + call + ":" + Digests.of(bean), plain);
  }

  static Fingerprint owned(
      List<String> sites, String payload, String owner, @Nullable Fingerprint earlier) {
    return new Fingerprint(OWNED + digest(sites, payload) + ":" + Digests.of(owner), earlier);
  }

  /** A request that was stored without a bean's name, or an owner, matches any. */
  boolean matches(String stored) {
    return stored.equals(text) || (earlier != null && earlier.matches(stored));
  }

  boolean hasOtherOwnerThan(String stored) {
    return stored.startsWith(OWNED) && !stored.endsWith(text.substring(text.lastIndexOf(':')));
  }

  private static String digest(List<String> sites, String arguments) {
    return Digests.of(String.join(",", sites) + ":" + arguments);
  }
}
