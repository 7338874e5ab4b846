package dev.txcache.server.internal.net;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.share.Wire;
import dev.txcache.server.internal.store.Follower;
import dev.txcache.server.internal.store.Tally;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Feeds bytes to the handler of a connection, for the fuzzer. */
public final class Conversation {
  private static final byte[] NONCE = new byte[Wire.NONCE_BYTES];

  private Conversation() {}

  /**
   * The server must answer in whole frames, and say why if it closes. An unforeseen error closes
   * without a word. Returns whether it last answered a lookup.
   */
  public static boolean hold(Follower database, boolean greetsFirst, int piece, byte[] input) {
    Traffic traffic = new Traffic(1);
    EmbeddedChannel channel = new EmbeddedChannel();
    channel
        .pipeline()
        .addLast(
            new ClientHandler(
                new Service(
                    List.of(database),
                    new Tally(size -> {}),
                    traffic,
                    "",
                    null,
                    () -> CompletableFuture.completedFuture("saved")),
                channel,
                new BufferBudget(channel.eventLoop(), 1 << 20, traffic)))
        .fireChannelActive();
    if (greetsFirst) {
      channel.writeInbound(
          Unpooled.buffer()
              .writeInt(6 + NONCE.length)
              .writeByte(Wire.HELLO)
              .writeInt(Wire.MAGIC)
              .writeByte(Wire.VERSION)
              .writeBytes(NONCE));
      byte[] theirs = Arrays.copyOfRange(replies(channel).array(), 5, 5 + NONCE.length);
      channel.writeInbound(
          Unpooled.buffer()
              .writeInt(1 + Wire.PROOF_BYTES)
              .writeByte(Wire.PROOF)
              .writeBytes(Wire.proof("", false, NONCE, theirs)));
      assertThat(replies(channel).getByte(4)).isEqualTo(Wire.PROOF);
    }
    for (int at = 0; at < input.length && channel.isOpen(); at += piece) {
      channel.writeInbound(Unpooled.copiedBuffer(input, at, Math.min(piece, input.length - at)));
    }
    byte last = 0;
    for (ByteBuf replies = replies(channel); replies.isReadable(); ) {
      last = replies.readSlice(replies.readInt()).readByte();
      assertThat(greetsFirst || last == Wire.HELLO || last == Wire.REFUSAL)
          .as("a stranger is served")
          .isTrue();
    }
    assertThat(channel.isOpen()).isEqualTo(last != Wire.REFUSAL && last != Wire.SAVE);
    channel.finishAndReleaseAll();
    assertThat(traffic.bufferBytes.sum()).isZero();
    return last == Wire.LOOKUP;
  }

  private static ByteBuf replies(EmbeddedChannel channel) {
    ByteBuf all = Unpooled.buffer();
    for (ByteBuf next; (next = channel.readOutbound()) != null; next.release()) {
      all.writeBytes(next);
    }
    return all;
  }
}
