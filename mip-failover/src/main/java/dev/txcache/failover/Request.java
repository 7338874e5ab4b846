package dev.txcache.failover;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.txcache.failover.internal.protocol.BeanCall;
import dev.txcache.failover.internal.protocol.Gid;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** An id, with the arguments that every call with that id must repeat. Immutable. */
public final class Request {
  private static final SecureRandom RANDOM = new SecureRandom();

  private final String id;
  private final String arguments;
  private final @Nullable String bean;
  private final List<String> sites;

  private Request(String id, String arguments, @Nullable String bean, List<String> sites) {
    this.id = id;
    this.arguments = arguments;
    this.bean = bean;
    this.sites = sites;
  }

  /**
   * Returns a request at all of the coordinator's sites.
   *
   * @param id from 1 to 112 bytes, without control characters
   * @param arguments compared, by class and field by field, with those of any other call with this
   *     id
   */
  public static Request of(String id, @Nullable Object... arguments) {
    if (arguments != null && arguments.length == 1 && arguments[0] instanceof BeanCall call) {
      Object[] compared = {call.signature(), call.arguments().toArray()};
      return new Request(checkId(id), ArgumentJson.write(compared), call.bean(), List.of());
    }
    return new Request(checkId(id), ArgumentJson.write(arguments), null, List.of());
  }

  /** Returns a request whose id is the text of a UUID. */
  public static Request of(UUID id, @Nullable Object... arguments) {
    return of(id.toString(), arguments);
  }

  /**
   * Returns a version 7 UUID. Such an id contains its time of issue, so a site can refuse it after
   * the retention without keeping a row for it.
   */
  public static UUID newId() {
    long high = (System.currentTimeMillis() << 16) | 0x7000 | RANDOM.nextInt(0x1000);
    return new UUID(high, (RANDOM.nextLong() >>> 2) | Long.MIN_VALUE);
  }

  /** Returns the same request at only these sites. Every retry must name the same ones. */
  public Request at(String... sites) {
    if (sites.length == 0) {
      throw new IllegalArgumentException("A request needs at least one site.");
    }
    return new Request(id, arguments, bean, Arrays.stream(sites).distinct().sorted().toList());
  }

  public String id() {
    return id;
  }

  /** Returns the sorted names of its sites, or an empty list for all of the coordinator's. */
  List<String> sites() {
    return sites;
  }

  Fingerprint fingerprint(List<String> at) {
    return Fingerprint.of(at, arguments, bean);
  }

  /** Half a surrogate pair would reach the database as '?', and so share its id with others. */
  private static String checkId(String id) {
    int bytes = requireNonNull(id, "A request id must not be null.").getBytes(UTF_8).length;
    if (bytes == 0 || bytes > Gid.MAX_REQUEST_BYTES) {
      throw new IllegalArgumentException(
          "A request id must have from 1 to %s bytes, not %s."
              .formatted(Gid.MAX_REQUEST_BYTES, bytes));
    }
    if (id.codePoints()
        .anyMatch(c -> Character.isISOControl(c) || Character.getType(c) == Character.SURROGATE)) {
      throw new IllegalArgumentException(
          "A request id must not have control characters, or half a surrogate pair.");
    }
    return id;
  }
}
