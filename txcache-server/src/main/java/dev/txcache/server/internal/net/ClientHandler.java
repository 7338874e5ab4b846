package dev.txcache.server.internal.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.share.Wire;
import dev.txcache.server.internal.net.Traffic.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One client's connection: it cuts frames, and writes their replies in order, as few writes as it
 * can. Runs on the connection's event loop.
 *
 * <p>While the client leaves replies unread, nothing more of its is read or answered. Whatever it
 * holds meanwhile counts in its loop's {@link BufferBudget}.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel
final class ClientHandler extends ChannelInboundHandlerAdapter implements BufferBudget.Holder {
  static final WriteBufferWaterMark UNREAD_REPLIES = new WriteBufferWaterMark(256 << 10, 1 << 20);

  private static final System.Logger LOG = System.getLogger("dev.txcache");
  private static final int WRITE_BYTES = 64 << 10;

  /** Sized for a few typical replies, so that it seldom has to grow. */
  private static final int FIRST_WRITE_BYTES = 16 << 10;

  /** What a greeting counts as, with the state of a TLS handshake. */
  private static final int GREETING_BYTES = 32 << 10;

  private final Service service;
  private final Channel channel;
  private final BufferBudget budget;
  private final Buffers.@Nullable MeasuredSslHandler tls;
  private final Greeting greeting;
  private ByteBuf unread = Unpooled.EMPTY_BUFFER;
  private @Nullable ByteBuf replies;
  private boolean hasProgressed;
  private boolean hasAnswered;
  private boolean hasBeenServed;

  /** It takes no more requests, and closes after its last reply. */
  private boolean isEnding;

  ClientHandler(Service service, Channel channel, BufferBudget budget) {
    this.channel = channel;
    this.budget = budget;
    this.tls = channel.pipeline().get(Buffers.MeasuredSslHandler.class);
    this.service = service;
    this.greeting = new Greeting(service.secret());
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    Traffic traffic = service.traffic();
    if (traffic.connections.incrementAndGet() > traffic.maxConnections
        && !budget.dropOneStalled()) {
      refuse(
          context,
          Refusal.TOO_MANY,
          "it has " + traffic.maxConnections + " connections already; raise its --max-connections");
    }
    account();
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    service.traffic().connections.decrementAndGet();
    stopReading();
    write(context);
    budget.remove(this);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf more = (ByteBuf) message;
    if (isEnding) {
      more.release();
      return;
    }
    hasBeenServed = hasBeenServed || (hasAnswered && Buffers.unsentBytes(channel) == 0);
    unread = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(context.alloc(), unread, more);
    answerWholeFrames(context);
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    write(context);
    context.flush();
    account();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    boolean isWritable = context.channel().isWritable();
    context.channel().config().setAutoRead(isWritable);
    if (isWritable && !isEnding) {
      // Later, since this can be called from within a write.
      context
          .executor()
          .execute(
              () -> {
                answerWholeFrames(context);
                channelReadComplete(context);
              });
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
    if (error instanceof DecoderException) {
      service.traffic().refused(Refusal.TLS);
    } else if (!(error instanceof IOException)) {
      service.traffic().failed(error);
      LOG.log(Level.WARNING, "Closing a connection after an error", error);
    }
    isEnding = true;
    context.close();
  }

  @Override
  public long heldBytes() {
    return !channel.isActive()
        ? 0
        : (greeting.isDone() ? 0L : GREETING_BYTES)
            + (tls == null ? 0 : tls.partialRecordBytes())
            + unread.capacity()
            + Buffers.unsentBytes(channel);
  }

  @Override
  public boolean hasBeenServed() {
    return hasBeenServed;
  }

  @Override
  public void dropAsStalled() {
    if (!greeting.isDone()) {
      drop(Refusal.SILENT, "it got no greeting in time");
    } else if (Buffers.unsentBytes(channel) > 0) {
      drop(Refusal.UNREAD_REPLIES, "its replies were not read in time");
    } else {
      drop(Refusal.STALLED, "it did not get the rest of a frame in time");
    }
  }

  @Override
  public void dropForRoom() {
    drop(Refusal.NO_ROOM, "its buffers are full, and this connection had held its own longest");
  }

  /** The reason reaches the client only if the socket takes it at once. */
  private void drop(Refusal reason, String message) {
    if (!isEnding) {
      service.traffic().refused(reason);
      stopReading();
      channel.writeAndFlush(lastFrame(Wire.REFUSAL, message));
    }
    Buffers.closeNow(channel);
  }

  private void account() {
    boolean progressed = hasProgressed;
    hasProgressed = false;
    budget.update(this, progressed);
  }

  private void stopReading() {
    isEnding = true;
    unread.release();
    unread = Unpooled.EMPTY_BUFFER;
  }

  private void answerWholeFrames(ChannelHandlerContext context) {
    try {
      while (!isEnding
          && unread.readableBytes() >= Integer.BYTES
          && context.channel().isWritable()) {
        int length = unread.getInt(unread.readerIndex());
        int bound = greeting.isDone() ? Wire.MAX_FRAME : Greeting.MAX_FRAME;
        if (length < 1 || length > bound) {
          throw new MalformedException("a frame's length must be from 1 to " + bound + " here");
        }
        if (unread.readableBytes() < Integer.BYTES + length) {
          break;
        }
        answer(context, unread.skipBytes(Integer.BYTES).readByte(), length - 1);
      }
    } catch (MalformedException e) {
      refuse(context, Refusal.MALFORMED, "it refuses a frame: " + e.getMessage());
    }
    if (!unread.isReadable()) {
      unread.release();
      unread = Unpooled.EMPTY_BUFFER;
    } else if (!unread.isDirect()) {
      // TLS decrypts into the heap, where the rest of the frame would take the entries' room.
      ByteBuf onHeap = unread;
      unread = context.alloc().directBuffer(onHeap.readableBytes()).writeBytes(onHeap);
      onHeap.release();
    } else if (unread.refCnt() == 1) {
      unread.discardSomeReadBytes();
    }
  }

  private void answer(ChannelHandlerContext context, byte kind, int length) {
    ByteBuf out = replies == null ? context.alloc().ioBuffer(FIRST_WRITE_BYTES) : replies;
    replies = out;
    int start = out.writerIndex();
    out.writeInt(0).writeByte(kind);
    try {
      if (!greeting.isDone()) {
        if (!greeting.answer(kind, unread, length, out)) {
          out.writerIndex(start);
          refuse(
              context,
              Refusal.WRONG_SECRET,
              "it has another secret; give both sides the same one, or neither any");
          return;
        }
      } else if (kind == Wire.LOOKUP) {
        Requests.lookUp(service, unread, length, out);
      } else if (kind == Wire.PUT) {
        Requests.put(service, unread, length, out);
      } else if (kind == Wire.SAVE && length == 0) {
        out.writerIndex(start);
        save(context);
        return;
      } else {
        throw new MalformedException("its kind is unknown");
      }
    } catch (RuntimeException e) {
      out.writerIndex(start);
      throw e;
    }
    out.setInt(start, out.writerIndex() - start - Integer.BYTES);
    hasProgressed = greeting.isDone();
    hasAnswered = kind == Wire.LOOKUP || kind == Wire.PUT;
    if (out.readableBytes() >= WRITE_BYTES) {
      write(context);
    }
  }

  private void save(ChannelHandlerContext context) {
    stopReading();
    service
        .save()
        .get()
        .whenCompleteAsync(
            (done, error) ->
                end(
                    context,
                    error == null ? Wire.SAVE : Wire.REFUSAL,
                    error == null ? done : "it did not save: " + error.getMessage()),
            context.executor());
  }

  private void refuse(ChannelHandlerContext context, Refusal reason, String message) {
    service.traffic().refused(reason);
    end(context, Wire.REFUSAL, message);
  }

  private void end(ChannelHandlerContext context, byte kind, String message) {
    stopReading();
    write(context);
    context.executor().schedule(() -> Buffers.closeNow(channel), 1, TimeUnit.SECONDS);
    context.writeAndFlush(lastFrame(kind, message)).addListener(ChannelFutureListener.CLOSE);
  }

  private static ByteBuf lastFrame(byte kind, String message) {
    byte[] text = message.getBytes(UTF_8);
    return Unpooled.buffer().writeInt(1 + text.length).writeByte(kind).writeBytes(text);
  }

  private void write(ChannelHandlerContext context) {
    ByteBuf full = replies;
    replies = null;
    if (full != null) {
      context.write(full, context.voidPromise());
    }
  }
}
