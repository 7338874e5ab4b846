package dev.txcache.server.internal.net;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.MessageSizeEstimator;
import io.netty.handler.ssl.SslHandler;
import javax.net.ssl.SSLEngine;

/** Measures and frees what Netty holds for a connection. */
final class Buffers {
  /** A short reply keeps the whole of its buffer. */
  static final MessageSizeEstimator BY_CAPACITY =
      () -> message -> message instanceof ByteBuf buffer ? buffer.capacity() : 0;

  /** Shows how much it holds of a record that has not all come. */
  static final class MeasuredSslHandler extends SslHandler {
    MeasuredSslHandler(SSLEngine engine) {
      super(engine);
    }

    int partialRecordBytes() {
      return internalBuffer().capacity();
    }
  }

  private Buffers() {}

  static long unsentBytes(Channel channel) {
    ChannelOutboundBuffer unsent = channel.unsafe().outboundBuffer();
    return unsent == null ? 0 : unsent.totalPendingWriteBytes();
  }

  /** Closes beneath any TLS, which would first wait for the peer to read. */
  @SuppressWarnings("FutureReturnValueIgnored") // it is of no more use either way
  static void closeNow(Channel channel) {
    if (unsentBytes(channel) > 0) {
      // Otherwise the kernel would keep its part of them, for a peer that does not read.
      channel.config().setOption(ChannelOption.SO_LINGER, 0);
    }
    ChannelHandlerContext first = channel.pipeline().firstContext();
    if (first != null) {
      first.close();
    }
  }
}
