package dev.txcache.internal.source.extension;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.log.Changes;
import dev.txcache.internal.source.PinSource.Common;
import dev.txcache.internal.source.PinSource.Poll;
import dev.txcache.internal.source.PinSource.UnavailableException;
import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.source.Token;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Decodes what the extension's functions return. The formats are in pg-patches/txcache/PROTOCOL.md.
 */
public final class Replies {
  /** Of the protocol between the extension and the driver. */
  public static final int VERSION = 5;

  /** By status code. */
  private static final List<String> REFUSALS =
      List.of(
          "",
          "the txcache extension could not install its write capture; the server's log says why",
          "the database is a standby; point the data source at the primary to cache",
          "this role may not use the txcache extension."
              + " Run: GRANT EXECUTE ON FUNCTION txcache.feed TO <the application's role>",
          "the server is caching as many other databases as its txcache.max_databases allows;"
              + " if this lasts, raise that and restart it",
          "the transaction has written, or must keep a snapshot of its own");

  static final String NOT_GRANTED = REFUSALS.get(3);

  private static final String MALFORMED =
      "the txcache extension's reply cannot be read; install the one that came with this driver";

  private Replies() {}

  static Poll ofFeed(byte[] bytes) throws UnavailableException {
    ByteBuffer reply = ByteBuffer.wrap(bytes);
    try {
      String refusal = refusal(reply);
      if (refusal != null) {
        throw new UnavailableException(refusal);
      }
      long era = reply.getLong();
      long pin = reply.getLong();
      return new Poll(
          era,
          pin,
          reply.getLong(),
          new Common(reply.getLong(), reply.getLong(), reply.getLong(), reply.getLong()),
          changes(reply, pin));
    } catch (BufferUnderflowException | MalformedException e) {
      throw new UnavailableException(MALFORMED, e);
    }
  }

  /** Also passes on the number of the backend's last report. */
  public static SourceConnection.Reply ofEnter(byte[] bytes, LongConsumer sequence) {
    ByteBuffer reply = ByteBuffer.wrap(bytes);
    try {
      String refusal = refusal(reply);
      if (refusal != null) {
        return new SourceConnection.Refused(refusal);
      }
      long era = reply.getLong();
      long pin = reply.getLong();
      long scope = reply.getLong();
      sequence.accept(reply.getLong());
      return new SourceConnection.Entered(
          era, pin, scope, reply.hasRemaining() ? changes(reply, pin) : null);
    } catch (BufferUnderflowException | MalformedException e) {
      return new SourceConnection.Refused(MALFORMED);
    }
  }

  /** Returns the changes that came with a commit, or null if the text is not of this one. */
  static @Nullable Changes ofNews(String text, Token commit) {
    try {
      ByteBuffer news = ByteBuffer.wrap(Base64.getDecoder().decode(text));
      Changes changes = news.getLong() == commit.era() ? changes(news, commit.pin()) : null;
      return changes != null && changes.through() == commit.pin() ? changes : null;
    } catch (IllegalArgumentException | BufferUnderflowException | MalformedException e) {
      return null;
    }
  }

  /** Reads a reply's header, and returns why it refuses, or null if it does not. */
  private static @Nullable String refusal(ByteBuffer reply) {
    int version = reply.get();
    if (version != VERSION) {
      return "the txcache extension speaks protocol %d and this driver %d; upgrade %s"
          .formatted(
              version,
              VERSION,
              version < VERSION
                  ? "the extension, and restart PostgreSQL"
                  : "this application's TxCache");
    }
    int status = reply.get();
    if (status == 0) {
      return null;
    }
    return status > 0 && status < REFUSALS.size()
        ? REFUSALS.get(status)
        : "the txcache extension refuses with status " + status;
  }

  /** The change log relies on their order, and would lose changes that were out of it. */
  private static Changes changes(ByteBuffer reply, long pin) {
    long from = reply.getLong();
    long through = reply.getLong();
    boolean isSound =
        from >= 0
            && from <= through
            && through <= pin
            && pin < Long.MAX_VALUE
            && reply.remaining() % (3 * Long.BYTES) == 0;
    long[] triples = new long[reply.remaining() / Long.BYTES];
    reply.asLongBuffer().get(triples);
    for (int at = 0; at < triples.length; at += 3) {
      isSound &= triples[at] >= (at == 0 ? from + 1 : triples[at - 3]) && triples[at] <= through;
    }
    if (!isSound) {
      throw new MalformedException("its changes are out of order");
    }
    return new Changes(from, through, triples);
  }
}
