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
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** An id, with the arguments that every call with that id must repeat. Immutable. */
public final class Request {
  private static final SecureRandom RANDOM = new SecureRandom();

  /**
   * All of a request but its id and sites.
   *
   * @param hasUnchangedArguments whether a run has left them fit for another
   */
  private record Content(
      Function<List<String>, Fingerprint> fingerprintAt,
      BooleanSupplier hasUnchangedArguments,
      @Nullable String ownId,
      boolean waitsForResult) {}

  private final String id;
  private final Content content;
  private final List<String> sites;

  private Request(String id, Content content, List<String> sites) {
    this.id = id;
    this.content = content;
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
    checkId(id);
    Object only = arguments != null && arguments.length == 1 ? arguments[0] : null;
    if (only instanceof HandlerCall call) {
      return new Request(id, contentOf(call), List.of());
    } else if (only instanceof BeanCall call) {
      return new Request(id, contentOf(call), List.of());
    }
    String json = ArgumentJson.write(arguments);
    return new Request(
        id, new Content(at -> Fingerprint.of(at, json, null), () -> true, null, true), List.of());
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
    return new Request(id, content, Arrays.stream(sites).distinct().sorted().toList());
  }

  public String id() {
    return id;
  }

  /** Returns the sorted names of its sites, or an empty list for all of the coordinator's. */
  List<String> sites() {
    return sites;
  }

  Fingerprint fingerprint(List<String> at) {
    return content.fingerprintAt.apply(at);
  }

  /** Returns false if it reports a running instance at once. */
  boolean waitsForResult() {
    return content.waitsForResult;
  }

  boolean hasUnchangedArguments() {
    return content.hasUnchangedArguments.getAsBoolean();
  }

  /** Returns whether it has another id, for when some other owner has committed this one. */
  boolean hasOwnId() {
    return content.ownId != null && !id.equals(content.ownId);
  }

  Request withOwnId() {
    return new Request(requireNonNull(content.ownId), content, sites);
  }

  private static Content contentOf(BeanCall call) {
    Object[] compared = comparedOf(call);
    String json = ArgumentJson.write(compared);
    return new Content(
        at -> fingerprintOf(call, json, at), () -> json.equals(jsonIfPlain(compared)), null, true);
  }

  private static Content contentOf(HandlerCall call) {
    String inputs = jsonIfPlain(call.inputs());
    BeanCall bean = call.asBeanCall();
    String asBean = bean == null ? null : jsonIfPlain(comparedOf(bean));
    return new Content(
        at ->
            Fingerprint.owned(
                at,
                call.payload(),
                call.owner(),
                bean == null || asBean == null ? null : fingerprintOf(bean, asBean, at)),
        () -> inputs != null && inputs.equals(jsonIfPlain(call.inputs())),
        call.ownId(),
        call.waits());
  }

  private static Fingerprint fingerprintOf(BeanCall call, String json, List<String> at) {
    Fingerprint ofAnyTenant = Fingerprint.of(at, json, call.bean());
    return call.tenant().isEmpty()
        ? ofAnyTenant
        : Fingerprint.owned(at, json, call.bean() + "\n" + call.tenant(), ofAnyTenant);
  }

  private static Object[] comparedOf(BeanCall call) {
    return new Object[] {call.signature(), call.arguments().toArray()};
  }

  private static @Nullable String jsonIfPlain(Object value) {
    try {
      return ArgumentJson.write(value);
    } catch (IllegalArgumentException e) {
      return null;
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
    for (int i = 0; i < id.length(); i = id.offsetByCodePoints(i, 1)) {
      int type = Character.getType(id.codePointAt(i));
      if (type == Character.CONTROL || type == Character.SURROGATE) {
        throw new IllegalArgumentException(
            "A request id must not have control characters, or half a surrogate pair.");
      }
    }
  }
}
