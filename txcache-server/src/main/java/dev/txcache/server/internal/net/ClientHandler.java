package dev.txcache.server.internal.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.share.Wire;
import dev.txcache.server.internal.net.Traffic.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One client's connection: it cuts frames, and writes their replies in order, as few writes as it
 * can. Runs on the connection's event loop.
 *
 * <p>While the client leaves replies unread, nothing more of its is read or answered.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel
final class ClientHandler extends ChannelInboundHandlerAdapter {
  static final WriteBufferWaterMark UNREAD_REPLIES = new WriteBufferWaterMark(256 << 10, 1 << 20);

  private static final System.Logger LOG = System.getLogger("dev.txcache");
  private static final int PATIENCE_SECONDS = 5;
  private static final int WRITE_BYTES = 64 << 10;

  /** Sized for a few typical replies, so that it seldom has to grow. */
  private static final int FIRST_WRITE_BYTES = 16 << 10;

  private final Service service;
  private final Greeting greeting;
  private ByteBuf unread = Unpooled.EMPTY_BUFFER;
  private @Nullable ByteBuf replies;
  private @Nullable Future<?> deadline;

  /** It takes no more requests, and closes after its last reply. */
  private boolean isEnding;

  ClientHandler(Service service) {
    this.service = service;
    this.greeting = new Greeting(service.secret());
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    if (service.traffic().connections.incrementAndGet() > service.maxConnections()) {
      refuse(
          context,
          Refusal.TOO_MANY,
          "it has "
              + service.maxConnections()
              + " connections already; raise its --max-connections");
    } else {
      closeUnlessCancelled(context, Refusal.SILENT);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    service.traffic().connections.decrementAndGet();
    isEnding = true;
    cancelDeadline();
    unread.release();
    unread = Unpooled.EMPTY_BUFFER;
    write(context);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf more = (ByteBuf) message;
    if (isEnding) {
      more.release();
      return;
    }
    unread = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(context.alloc(), unread, more);
    answerWholeFrames(context);
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    write(context);
    context.flush();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    boolean isWritable = context.channel().isWritable();
    context.channel().config().setAutoRead(isWritable);
    if (!isWritable) {
      closeUnlessCancelled(context, Refusal.UNREAD_REPLIES);
    } else if (!isEnding) {
      cancelDeadline();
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
      LOG.log(Level.WARNING, "Closing a connection after an error", error);
    }
    isEnding = true;
    context.close();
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
        if (greeting.isDone()) {
          cancelDeadline();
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
    if (out.readableBytes() >= WRITE_BYTES) {
      write(context);
    }
  }

  private void save(ChannelHandlerContext context) {
    isEnding = true;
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
    isEnding = true;
    write(context);
    byte[] text = message.getBytes(UTF_8);
    cancelDeadline();
    deadline = context.executor().schedule(() -> context.close(), 1, TimeUnit.SECONDS);
    context
        .writeAndFlush(Unpooled.buffer().writeInt(1 + text.length).writeByte(kind).writeBytes(text))
        .addListener(ChannelFutureListener.CLOSE);
  }

  private void write(ChannelHandlerContext context) {
    ByteBuf full = replies;
    replies = null;
    if (full != null) {
      context.write(full, context.voidPromise());
    }
  }

  private void closeUnlessCancelled(ChannelHandlerContext context, Refusal reason) {
    if (deadline == null && context.channel().isActive()) {
      Runnable close =
          () -> {
            service.traffic().refused(reason);
            context.close();
          };
      deadline = context.executor().schedule(close, PATIENCE_SECONDS, TimeUnit.SECONDS);
    }
  }

  private void cancelDeadline() {
    if (deadline != null) {
      deadline.cancel(false);
      deadline = null;
    }
  }
}
