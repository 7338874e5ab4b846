package dev.txcache.server.internal.net;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.HttpServerCodec;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The listening sockets. HTTP has a thread of its own, so a scrape delays no lookup. */
public final class Ports implements AutoCloseable {
  /** Left to itself, the kernel takes 4 MB for each client that does not read. */
  private static final int SOCKET_SEND_BYTES = 256 << 10;

  private final BufferLimits limits;
  private final Traffic traffic;
  private final Map<EventLoop, BufferBudget> budgets = new ConcurrentHashMap<>();
  private final EventLoopGroup cacheThreads;
  private final EventLoopGroup httpThread = threads(1);

  public Ports(BufferLimits limits, Traffic traffic) {
    this.limits = limits;
    this.traffic = traffic;
    cacheThreads = threads(limits.threads());
  }

  public static String transport() {
    return Epoll.isAvailable() ? "epoll" : "NIO";
  }

  private static EventLoopGroup threads(int count) {
    return Epoll.isAvailable() ? new EpollEventLoopGroup(count) : new NioEventLoopGroup(count);
  }

  /** Returns the port, which the system chooses if the address says 0. */
  public int serveCache(InetSocketAddress address, Service service) {
    return listen(
        "--port",
        address,
        cacheThreads,
        channel -> {
          if (service.tls() != null) {
            channel
                .pipeline()
                .addLast(new Buffers.MeasuredSslHandler(service.tls().newEngine(channel.alloc())));
          }
          channel
              .pipeline()
              .addLast(
                  new ClientHandler(service, channel, budgetOf(channel, limits.bytesPerThread())));
        });
  }

  public int serveHttp(InetSocketAddress address, Pages pages) {
    return listen(
        "--http-port",
        address,
        httpThread,
        channel -> {
          channel
              .config()
              .setRecvByteBufAllocator(new FixedRecvByteBufAllocator(HttpHandler.READ_BYTES));
          channel
              .pipeline()
              .addLast(
                  new HttpServerCodec(),
                  new HttpHandler(pages, channel, budgetOf(channel, BufferLimits.HTTP_BYTES)));
        });
  }

  private BufferBudget budgetOf(Channel channel, long maxBytes) {
    return budgets.computeIfAbsent(
        channel.eventLoop(), loop -> new BufferBudget(loop, maxBytes, traffic));
  }

  private static int listen(
      String option, InetSocketAddress address, EventLoopGroup threads, Consumer<Channel> setUp) {
    ChannelFuture bound =
        new ServerBootstrap()
            .group(threads)
            .channel(
                Epoll.isAvailable() ? EpollServerSocketChannel.class : NioServerSocketChannel.class)
            .option(ChannelOption.SO_REUSEADDR, true)
            .childOption(ChannelOption.TCP_NODELAY, true)
            .childOption(ChannelOption.SO_KEEPALIVE, true)
            .childOption(ChannelOption.SO_SNDBUF, SOCKET_SEND_BYTES)
            .childOption(ChannelOption.MESSAGE_SIZE_ESTIMATOR, Buffers.BY_CAPACITY)
            .childOption(ChannelOption.WRITE_BUFFER_WATER_MARK, ClientHandler.UNREAD_REPLIES)
            .childHandler(
                new ChannelInitializer<Channel>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    setUp.accept(channel);
                  }
                })
            .bind(address)
            .awaitUninterruptibly();
    if (!bound.isSuccess()) {
      throw new IllegalArgumentException(
          "Cannot listen on %s port %d (%s); choose another %s or --bind"
              .formatted(
                  address.getHostString(), address.getPort(), bound.cause().getMessage(), option));
    }
    return ((InetSocketAddress) bound.channel().localAddress()).getPort();
  }

  @Override
  public void close() {
    for (EventLoopGroup group : List.of(cacheThreads, httpThread)) {
      group.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
    }
  }
}
