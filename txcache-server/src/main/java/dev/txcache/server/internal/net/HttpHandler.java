package dev.txcache.server.internal.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.Unpooled;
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
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Answers one request for metrics or health, and closes. */
@SuppressWarnings("FutureReturnValueIgnored") // the channel closes either way
final class HttpHandler extends SimpleChannelInboundHandler<HttpRequest> {
  private static final int MAX_CONNECTIONS = 64;
  private static final int PATIENCE_SECONDS = 5;

  private final Pages pages;
  private final AtomicInteger connections;
  private boolean hasAnswered;

  HttpHandler(Pages pages, AtomicInteger connections) {
    this.pages = pages;
    this.connections = connections;
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    Future<?> deadline =
        context
            .executor()
            .schedule(
                () -> context.close(),
                connections.incrementAndGet() > MAX_CONNECTIONS ? 0 : PATIENCE_SECONDS,
                TimeUnit.SECONDS);
    context
        .channel()
        .closeFuture()
        .addListener(
            closed -> {
              deadline.cancel(false);
              connections.decrementAndGet();
            });
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
    if (message instanceof HttpRequest && !hasAnswered) {
      hasAnswered = true;
      super.channelRead(context, message);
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
