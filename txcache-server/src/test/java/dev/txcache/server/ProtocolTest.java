package dev.txcache.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.log.Tags;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.Wire;
import dev.txcache.internal.store.Miss;
import dev.txcache.internal.tier.ServerConnection;
import dev.txcache.internal.tier.TierUrl;
import dev.txcache.testing.App;
import dev.txcache.testing.Polls;
import dev.txcache.testing.ServerNode;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The server as a client of any make would meet it. */
class ProtocolTest {
  private static final long[] TAGS = {1L << 32 | 1, 1};
  private static final Duration SOON = Duration.ofSeconds(10);

  private static App app;
  private static ServerNode server;

  @BeforeAll
  static void start() {
    app = App.with(Nodes.ACCOUNTS);
    server = ServerNode.started(app.database.url(), "--max-connections", 8);
  }

  @AfterAll
  static void stop() {
    server.close();
    app.afterEach(null);
  }

  @Test
  void aBatchIsAnsweredInOrderAndAReplyKeepsWithinAFrame() throws Exception {
    try (ServerConnection connection = connect(server)) {
      put(connection, 1, version(TAGS, 600_000));
      put(connection, 2, version(TAGS, 10));

      ByteBuffer reply = connection.exchange(lookups(3, 1, 1, 2), SOON);

      assertThat(reply.get()).isEqualTo(Wire.statusOf(Miss.COMPULSORY));
      assertThat(skipHit(reply)).isGreaterThan(600_000);
      assertThat(reply.get()).isEqualTo(Wire.NO_ROOM);
      assertThat(skipHit(reply)).isBetween(10, 30);
      assertThat(reply.hasRemaining()).isFalse();
    }
  }

  @Test
  void aMalformedFrameClosesThatConnectionAlone() throws Exception {
    long[] tooMany = LongStream.rangeClosed(1, 2 * 4097).toArray();
    Map<String, ByteBuffer> frames =
        Map.of(
            "kind is unknown", ServerConnection.frame((byte) 9, 0),
            "length must be", ByteBuffer.allocate(5).putInt(Wire.MAX_FRAME + 1),
            "whole lookups", ServerConnection.frame(Wire.LOOKUP, 7),
            "up to 256", lookups(new int[257]),
            "whole puts", ServerConnection.frame(Wire.PUT, 7),
            "cut short", putFrame(9, new byte[3]),
            "more than 4096 tags", putFrame(9, version(tooMany, 1)));
    try (ServerConnection bystander = connect(server)) {
      for (Map.Entry<String, ByteBuffer> frame : frames.entrySet()) {
        try (ServerConnection offender = connect(server)) {
          assertThatThrownBy(() -> offender.exchange(frame.getValue(), SOON))
              .hasMessageContaining(frame.getKey());
          assertThatThrownBy(() -> offender.exchange(lookups(9), SOON))
              .isInstanceOfAny(EOFException.class, SocketException.class);
        }
        assertThat(bystander.exchange(lookups(9), SOON).get())
            .isEqualTo(Wire.statusOf(Miss.COMPULSORY));
      }
    }
  }

  @Test
  void strangersAreToldWhyAndSentAway() throws Exception {
    assertThat(answerTo(lookups(1).array())).contains("begins with a greeting");
    assertThat(answerTo("GET / HTTP/1.0\r\n\r\n".getBytes(UTF_8))).contains("length must be");
    assertThat(
            answerTo(
                ServerConnection.frame(Wire.HELLO, 5).putInt(Wire.MAGIC).put((byte) 2).array()))
        .contains("speaks protocol 1 and the client 2");
    assertThat(answerTo(new byte[1])).isEmpty();
    assertThat(server.metric("refusals_total", "silent")).isEqualTo(1);
  }

  @Test
  void connectionsPastTheLimitAreRefused() throws Exception {
    Polls.soon().until(() -> server.metric("connections") == 0);
    List<ServerConnection> open = new ArrayList<>();
    while (open.size() < 8) {
      open.add(connect(server));
    }
    assertThat(answerTo(new byte[0])).contains("--max-connections");
    open.forEach(ServerConnection::close);
    Polls.soon().until(() -> server.metric("connections") == 0);
    connect(server).close();
  }

  @Test
  void pipelinedRequestsWaitForTheirReaderButNotForEver() throws Exception {
    int requests = 300;
    try (ServerConnection connection = connect(server);
        Socket slow = greeted();
        Socket deaf = greeted()) {
      put(connection, 20, version(TAGS, 500_000));
      long hits = server.metric("hits_total");
      for (int i = 0; i < requests; i++) {
        deaf.getOutputStream().write(lookups(20).array());
      }
      Polls.soon().until(() -> server.metric("refusals_total", "unread_replies") == 1);
      assertThat(server.metric("hits_total") - hits).isLessThan(requests / 4);

      for (int i = 0; i < requests; i++) {
        slow.getOutputStream().write(lookups(20).array());
      }
      for (int i = 0; i < requests; i++) {
        assertThat(readFrame(slow).length).isGreaterThan(500_000);
      }
    }
  }

  @Test
  void memoryIsBoundedAndStaleVersionsGoBeforeLiveOnes() throws Exception {
    long[] doomed = Tags.ofEntry("doomed", null);
    try (ServerNode small =
            ServerNode.started(app.database.url(), "--max-size", "2MB", "--max-staleness", "0s");
        ServerConnection connection = connect(small)) {
      for (int key = 0; key < 180; key++) {
        put(connection, key, version(key < 80 ? TAGS : doomed, 10_000));
      }
      // Popular, so that only their age can make them go.
      for (int round = 0; round < 10; round++) {
        connection.exchange(lookups(IntStream.range(80, 180).toArray()), SOON);
      }
      app.source.unwrap(Engine.class).evict(Tags.ofEviction("doomed", null));
      Polls.soon().until(() -> small.metric("stale_versions_total") == 100);
      for (int key = 200; key < 300; key++) {
        put(connection, key, version(TAGS, 10_000));
      }

      assertThat(small.metric("evicted_keys_total")).isZero();
      assertThat(small.metric("memory_bytes", "values")).isEqualTo(180 * 10_000);
      assertThat(small.metric("memory_bytes", "keys")).isEqualTo(180 * 20);
      assertThat(small.metric("memory_bytes", "tags")).isEqualTo(180 * 5);
      assertThat(small.metric("memory_bytes", "intervals")).isEqualTo(180 * 5);
      assertThat(connection.exchange(lookups(80), SOON).get())
          .isEqualTo(Wire.statusOf(Miss.STALENESS));

      for (int key = 300; key < 1000; key++) {
        put(connection, key, version(TAGS, 10_000));
      }
      for (int key = 300; key < 1000; key++) {
        connection.exchange(lookups(key), SOON);
      }
      assertThat(small.metric("memory_bytes")).isBetween(1_900_000L, 2L << 20);
      assertThat(small.metric("misses_total", "capacity")).isGreaterThan(400);
      assertThat(small.metric("value_size_bytes_bucket", "le=\"8192")).isZero();
      assertThat(small.metric("value_size_bytes_bucket", "le=\"16384")).isEqualTo(980);
    }
  }

  private static ServerConnection connect(ServerNode node) throws IOException {
    return ServerConnection.open(new TierUrl.Host("127.0.0.1", node.port), null, "");
  }

  private static Socket socket() throws IOException {
    Socket socket = new Socket(InetAddress.getLoopbackAddress(), server.port);
    socket.setSoTimeout(20_000);
    return socket;
  }

  private static Socket greeted() throws IOException {
    Socket socket = socket();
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

  private static byte[] readFrame(Socket socket) throws IOException {
    DataInputStream in = new DataInputStream(socket.getInputStream());
    return in.readNBytes(in.readInt());
  }

  /** Returns all that the server says before it closes. */
  private static String answerTo(byte[] request) throws IOException {
    try (Socket socket = socket()) {
      socket.getOutputStream().write(request);
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }

  private static Era era() throws SQLException {
    return app.source.unwrap(Engine.class).feed().era();
  }

  private static byte[] version(long[] tags, int valueBytes) throws SQLException {
    long pin = era().head().pin();
    return Version.begin(pin, pin, tags).raw(new byte[valueBytes]).toArray();
  }

  private static ByteBuffer putFrame(int key, byte[] version) throws SQLException {
    ByteBuffer frame =
        ServerConnection.frame(Wire.PUT, Wire.PUT_HEADER_BYTES + version.length)
            .putLong(era().id());
    return new SharedKey(key, 0, 0).writeTo(frame).putInt(version.length).put(version);
  }

  private static void put(ServerConnection connection, int key, byte[] version) throws Exception {
    assertThat(connection.exchange(putFrame(key, version), SOON).get()).isEqualTo(Wire.DONE);
  }

  private static ByteBuffer lookups(int... keys) throws SQLException {
    ByteBuffer frame = ServerConnection.frame(Wire.LOOKUP, keys.length * Wire.LOOKUP_BYTES);
    for (int key : keys) {
      new SharedKey(key, 0, 0)
          .writeTo(frame.putLong(era().id()))
          .putLong(era().head().pin())
          .putLong(Long.MAX_VALUE);
    }
    return frame;
  }

  private static int skipHit(ByteBuffer reply) {
    assertThat(reply.get()).isEqualTo(Wire.DONE);
    int length = reply.getInt();
    reply.position(reply.position() + length);
    return length;
  }
}
