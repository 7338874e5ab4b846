package dev.txcache.internal.postgres;

import dev.txcache.internal.log.Changes;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decodes what the extension's functions return. The formats are in docs/protocol.md. */
final class Replies {
  private static final int VERSION = 1;

  /** By status code. */
  private static final List<String> REFUSALS =
      List.of(
          "",
          "the txcache extension could not install its write capture; the server's log says why",
          "the database is a standby; point the data source at the primary to cache",
          "this role may not use the txcache extension."
              + " Run: GRANT EXECUTE ON FUNCTION txcache.feed TO <the application's role>",
          "the server has no era for this database;"
              + " if this lasts, raise its txcache.max_databases and restart it",
          "the transaction has written, or must keep a snapshot of its own");

  static final String NOT_GRANTED = REFUSALS.get(3);

  private Replies() {}

  /** Reads a reply's header, and returns why it refuses, or null if it does not. */
  static @Nullable String refusal(ByteBuffer reply) {
    int version = reply.get();
    if (version != VERSION) {
      return "the txcache extension speaks protocol %d and this driver %d; upgrade the older one"
          .formatted(version, VERSION);
    }
    int status = reply.get();
    if (status == 0) {
      return null;
    }
    return status > 0 && status < REFUSALS.size()
        ? REFUSALS.get(status)
        : "the txcache extension refuses with status " + status;
  }

  static Changes changes(ByteBuffer reply) {
    long from = reply.getLong();
    long through = reply.getLong();
    long[] triples = new long[reply.remaining() / Long.BYTES];
    reply.asLongBuffer().get(triples);
    return new Changes(from, through, triples);
  }
}
