package dev.txcache.failover;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.txcache.failover.internal.json.ArgumentJson;
import dev.txcache.failover.internal.protocol.BeanCall;
import dev.txcache.failover.internal.protocol.Gid;
import dev.txcache.failover.internal.protocol.HandlerCall;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** An id, with the arguments that every call with that id must repeat. Immutable. */
public final class Request {
  private static final SecureRandom RANDOM = new SecureRandom();

  private final String id;
  private final Function<List<String>, Fingerprint> fingerprintAt;
  private final List<String> sites;
  private final @Nullable HandlerCall handlerCall;

  private Request(
      String id,
      Function<List<String>, Fingerprint> fingerprintAt,
      List<String> sites,
      @Nullable HandlerCall handlerCall) {
    this.id = id;
    this.fingerprintAt = fingerprintAt;
    this.sites = sites;
    this.handlerCall = handlerCall;
  }

  /**
   * Returns a request at all of the coordinator's sites.
   *
   * @param id from 1 to 112 bytes, without control characters
   * @param arguments compared, by class and field by field, with those of any other call with this
   *     id
   */
  public static Request of(String id, @Nullable Object... arguments) {
    checkId(id);
    Object only = arguments != null && arguments.length == 1 ? arguments[0] : null;
    if (only instanceof HandlerCall call) {
      return new Request(id, fingerprintOf(call), List.of(), call);
    } else if (only instanceof BeanCall call) {
      return new Request(id, fingerprintOf(call), List.of(), null);
    }
    String json = ArgumentJson.write(arguments);
    return new Request(id, at -> Fingerprint.of(at, json, null), List.of(), null);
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
    return new Request(
        id, fingerprintAt, Arrays.stream(sites).distinct().sorted().toList(), handlerCall);
  }

  public String id() {
    return id;
  }

  /** Returns the sorted names of its sites, or an empty list for all of the coordinator's. */
  List<String> sites() {
    return sites;
  }

  Fingerprint fingerprint(List<String> at) {
    return fingerprintAt.apply(at);
  }

  boolean waitsForRunning() {
    return handlerCall == null || handlerCall.waits();
  }

  /** Returns whether it has another id, for when some other owner has committed this one. */
  boolean hasOwnId() {
    return handlerCall != null && handlerCall.ownId() != null && !id.equals(handlerCall.ownId());
  }

  Request withOwnId() {
    return new Request(
        requireNonNull(requireNonNull(handlerCall).ownId()), fingerprintAt, sites, handlerCall);
  }

  /** The JSON is written now, since the work may change its arguments. */
  private static Function<List<String>, Fingerprint> fingerprintOf(BeanCall call) {
    String json = ArgumentJson.write(new Object[] {call.signature(), call.arguments().toArray()});
    return at -> Fingerprint.of(at, json, call.bean());
  }

  private static Function<List<String>, Fingerprint> fingerprintOf(HandlerCall call) {
    Optional<Function<List<String>, Fingerprint>> earlier = earlierFingerprintOf(call);
    return at ->
        Fingerprint.owned(
            at, call.payload(), call.owner(), earlier.map(each -> each.apply(at)).orElse(null));
  }

  private static Optional<Function<List<String>, Fingerprint>> earlierFingerprintOf(
      HandlerCall call) {
    try {
      return Optional.ofNullable(call.asBeanCall()).map(Request::fingerprintOf);
    } catch (IllegalArgumentException e) {
      // A call with such arguments was never stored.
      return Optional.empty();
    }
  }

  /** Half a surrogate pair would reach the database as '?', and so share its id with others. */
  private static void checkId(String id) {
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
  }
}
