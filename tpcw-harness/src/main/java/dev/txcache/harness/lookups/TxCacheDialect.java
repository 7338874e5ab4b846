package dev.txcache.harness.lookups;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.Wire;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.extension.ReadReport;
import dev.txcache.internal.tier.ServerConnection;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.stream.IntStream;
import org.postgresql.PGConnection;

/**
 * The cache server's protocol, at one lookup a frame, as the peers get one a command. Entries carry
 * the tags of a real read by primary key, each for a row of its own.
 */
final class TxCacheDialect implements Dialect {
  private static final long VALUE_HASH = (1L << 48) - 4;

  private final long era;
  private final long pin;
  private final long[] tags;
  private final int versionBytes;

  TxCacheDialect(String url, String query) throws SQLException {
    ReadReport report;
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      connection.setAutoCommit(false);
      statement.execute("SELECT txcache.enter(1, 0, 0, 0, true)");
      statement.execute(query);
      report = requireNonNull(ReadReport.last(connection.unwrap(PGConnection.class)));
    }
    era = report.era();
    pin = report.pin();
    tags = ((ReadSet.Tagged) report.reads()).tags();
    if (IntStream.range(0, tags.length / 2).noneMatch(i -> namesRow(tags[2 * i]))) {
      throw new IllegalStateException("the query has no tag of a row: " + query);
    }
    versionBytes = Version.begin(pin, pin, tags).length() + VALUE_BYTES;
  }

  private static boolean namesRow(long tag) {
    return (tag & 3) == 3;
  }

  @Override
  public void greet(Socket socket) throws IOException {
    byte[] nonce = new byte[Wire.NONCE_BYTES];
    socket
        .getOutputStream()
        .write(
            ServerConnection.frame(Wire.HELLO, 5 + nonce.length)
                .putInt(Wire.MAGIC)
                .put((byte) Wire.VERSION)
                .array());
    socket.getInputStream().skipNBytes(5);
    byte[] proof = Wire.proof("", false, nonce, socket.getInputStream().readNBytes(nonce.length));
    socket
        .getOutputStream()
        .write(ServerConnection.frame(Wire.PROOF, proof.length).put(proof).array());
    socket.getInputStream().skipNBytes(5L + proof.length);
  }

  @Override
  public void put(byte[] key, byte[] value, ByteBuffer request) {
    long[] own = tags.clone();
    for (int i = 0; i < own.length; i += 2) {
      if (namesRow(own[i])) {
        own[i] ^= ((ByteBuffer.wrap(key).getLong() * 0x9E3779B97F4A7C15L) >>> 16) & VALUE_HASH;
      }
    }
    byte[] version = Version.begin(pin, pin, own).raw(value).toArray();
    request
        .putInt(1 + Wire.PUT_HEADER_BYTES + version.length)
        .put(Wire.PUT)
        .putLong(era)
        .put(key)
        .putInt(version.length)
        .put(version);
  }

  @Override
  public byte[] putReply() {
    return new byte[] {0, 0, 0, 2, Wire.PUT, Wire.DONE};
  }

  /** Asks for the present, so the server must check the entry against every change so far. */
  @Override
  public void lookUp(byte[] key, ByteBuffer request) {
    request
        .putInt(1 + Wire.LOOKUP_BYTES)
        .put(Wire.LOOKUP)
        .putLong(era)
        .put(key)
        .putLong(Long.MAX_VALUE)
        .putLong(Long.MAX_VALUE);
  }

  @Override
  public byte[] hitPrefix() {
    return ByteBuffer.allocate(10)
        .putInt(hitBytes() - 4)
        .put(Wire.LOOKUP)
        .put(Wire.DONE)
        .putInt(versionBytes)
        .array();
  }

  @Override
  public int hitBytes() {
    return 10 + versionBytes;
  }
}
