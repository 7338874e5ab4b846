package dev.txcache.failover.internal.web;

import dev.txcache.failover.internal.protocol.Digests;
import jakarta.servlet.http.HttpServletRequest;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The value of a request's {@code Idempotency-Key} header. */
record IdempotencyKey(String text) {
  static final String HEADER = "Idempotency-Key";
  private static final int MAX_LENGTH = 255;

  /** A string of RFC 8941, whose parameters mean nothing here. */
  private static final Pattern QUOTED =
      Pattern.compile("\"((?:[^\"\\\\]|\\\\[\"\\\\])*+)\"(?:;.*)?");

  private static final Pattern PRINTABLE = Pattern.compile("[ -~]{1," + MAX_LENGTH + "}");
  private static final Pattern VERSION_7_UUID =
      Pattern.compile("(?i)[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}");

  /** The IETF's draft quotes a key, and Stripe's clients do not. Both forms are the same key. */
  static IdempotencyKey of(HttpServletRequest request) {
    List<String> values = Collections.list(request.getHeaders(HEADER));
    if (values.isEmpty()) {
      throw new Problem.BadKey(Problem.KEY_MISSING);
    }
    String text = values.get(0).strip();
    if (text.startsWith("\"")) {
      Matcher quoted = QUOTED.matcher(text);
      text = quoted.matches() ? quoted.group(1).replaceAll("\\\\(.)", "$1") : "";
    }
    if (values.size() > 1 || text.isBlank() || !PRINTABLE.matcher(text).matches()) {
      throw new Problem.BadKey(Problem.KEY_MALFORMED);
    }
    return new IdempotencyKey(text);
  }

  /**
   * Returns a request id that no other owner's key has. That of a version 7 UUID is one too, with
   * the same time of issue, so that a site can forget it entirely.
   */
  String requestIdFor(String owner) {
    byte[] digest = Digests.bytesOf(text + "\n" + owner);
    if (!VERSION_7_UUID.matcher(text).matches()) {
      return "http:" + Digests.toText(digest);
    }
    ByteBuffer bits = ByteBuffer.wrap(digest);
    long timeAndVersion = UUID.fromString(text).getMostSignificantBits() & ~0xfffL;
    return new UUID(
            timeAndVersion | (bits.getLong() & 0xfff), (bits.getLong() >>> 2) | Long.MIN_VALUE)
        .toString();
  }
}
