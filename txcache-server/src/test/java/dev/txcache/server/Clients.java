package dev.txcache.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.Wire;
import dev.txcache.internal.tier.ServerConnection;
import dev.txcache.testing.App;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;

/** Speaks the cache server's protocol by hand, about one application's database. */
record Clients(App app) {
  static final long[] TAGS = {1L << 32 | 1, 1};
  static final Duration SOON = Duration.ofSeconds(10);

  /** Its window is small, so that replies which it does not read stay in the server. */
  static Socket socket(int port) throws IOException {
    Socket socket = new Socket();
    socket.setReceiveBufferSize(64 << 10);
    socket.setSoTimeout(20_000);
    socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    return socket;
  }

  static Socket greet(Socket socket) throws IOException {
    socket
        .getOutputStream()
        .write(ServerConnection.frame(Wire.HELLO, 21).putInt(Wire.MAGIC).put((byte) 1).array());
    byte[] nonce = Arrays.copyOfRange(readFrame(socket), 1, 17);
    socket
        .getOutputStream()
        .write(
            ServerConnection.frame(Wire.PROOF, 32)
                .put(Wire.proof("", false, new byte[16], nonce))
                .array());
    assertThat(readFrame(socket)[0]).isEqualTo(Wire.PROOF);
    return socket;
  }

  static byte[] readFrame(Socket socket) throws IOException {
    DataInputStream in = new DataInputStream(socket.getInputStream());
    return in.readNBytes(in.readInt());
  }

  static int skipHit(ByteBuffer reply) {
    assertThat(reply.get()).isEqualTo(Wire.DONE);
    int length = reply.getInt();
    reply.position(reply.position() + length);
    return length;
  }

  byte[] version(long[] tags, int valueBytes) throws SQLException {
    long pin = era().head().pin();
    return Version.begin(pin, pin, tags).raw(new byte[valueBytes]).toArray();
  }

  ByteBuffer putFrame(int key, byte[] version) throws SQLException {
    ByteBuffer frame =
        ServerConnection.frame(Wire.PUT, Wire.PUT_HEADER_BYTES + version.length)
            .putLong(era().id());
    return new SharedKey(key, 0, 0).writeTo(frame).putInt(version.length).put(version);
  }

  void put(ServerConnection connection, int key, long[] tags, int valueBytes) throws Exception {
    assertThat(connection.exchange(putFrame(key, version(tags, valueBytes)), SOON).get())
        .isEqualTo(Wire.DONE);
  }

  ByteBuffer lookups(int... keys) throws SQLException {
    ByteBuffer frame = ServerConnection.frame(Wire.LOOKUP, keys.length * Wire.LOOKUP_BYTES);
    for (int key : keys) {
      new SharedKey(key, 0, 0)
          .writeTo(frame.putLong(era().id()))
          .putLong(era().head().pin())
          .putLong(Long.MAX_VALUE);
    }
    return frame;
  }

  private Era era() throws SQLException {
    return app.source.unwrap(Engine.class).feed().awaitEra();
  }
}
