package dev.txcache.server.internal.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.util.ReferenceCountUtil;
import java.util.List;

/** Answers one request for metrics or health, and closes. */
@SuppressWarnings("FutureReturnValueIgnored") // the channel closes either way
final class HttpHandler extends SimpleChannelInboundHandler<HttpRequest>
    implements BufferBudget.Holder {
  static final int READ_BYTES = 2048;

  /** More than the decoder keeps of the longest request that it takes. */
  private static final int REQUEST_BYTES = 32 << 10;

  private final Pages pages;
  private final Channel channel;
  private final BufferBudget budget;
  private boolean hasAnswered;

  HttpHandler(Pages pages, Channel channel, BufferBudget budget) {
    this.pages = pages;
    this.channel = channel;
    this.budget = budget;
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    budget.update(this, false);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    budget.remove(this);
  }

  @Override
  public long heldBytes() {
    return channel.isActive() ? REQUEST_BYTES + Buffers.unsentBytes(channel) : 0;
  }

  @Override
  public boolean hasBeenServed() {
    return false;
  }

  @Override
  public void dropAsStalled() {
    channel.close();
  }

  @Override
  public void dropForRoom() {
    channel.close();
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
    if (message instanceof HttpRequest && !hasAnswered) {
      hasAnswered = true;
      channel.config().setAutoRead(false);
      super.channelRead(context, message);
      budget.update(this, false);
    } else {
      ReferenceCountUtil.release(message);
    }
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, HttpRequest request) {
    String path = new QueryStringDecoder(request.uri()).rawPath();
    if (!request.method().equals(HttpMethod.GET) && !request.method().equals(HttpMethod.HEAD)) {
      reply(context, HttpResponseStatus.METHOD_NOT_ALLOWED, "Use GET.\n");
    } else if (path.equals("/metrics")) {
      reply(context, HttpResponseStatus.OK, pages.metrics());
    } else if (path.equals("/health")) {
      List<String> problems = pages.problems();
      reply(
          context,
          problems.isEmpty() ? HttpResponseStatus.OK : HttpResponseStatus.SERVICE_UNAVAILABLE,
          (problems.isEmpty() ? "UP" : "DEGRADED\n" + String.join("\n", problems)) + "\n");
    } else {
      reply(context, HttpResponseStatus.NOT_FOUND, "There are /metrics and /health.\n");
    }
  }

  private static void reply(ChannelHandlerContext context, HttpResponseStatus status, String text) {
    FullHttpResponse response =
        new DefaultFullHttpResponse(
            HttpVersion.HTTP_1_1, status, Unpooled.copiedBuffer(text, UTF_8));
    response
        .headers()
        .set(HttpHeaderNames.CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")
        .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE)
        .setInt(HttpHeaderNames.CONTENT_LENGTH, response.content().readableBytes());
    context.writeAndFlush(response).addListener(ChannelFutureListener.CLOSE);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
    context.close();
  }
}
