package dev.txcache.harness.chaos;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;

/** A loopback relay that can be cut, go silent, or lead somewhere else. */
public final class Link implements AutoCloseable {
  /** By then both ends have given up on a connection that nothing comes through. */
  private static final Duration LIFE_OF_THE_DEAD = Duration.ofSeconds(20);

  private final ServerSocket listener = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final Set<Socket> dead = ConcurrentHashMap.newKeySet();
  private volatile int target;
  private volatile boolean isCut;
  private volatile boolean isSilent;

  public Link(int target) throws IOException {
    this.target = target;
    threads.execute(new FutureTask<>(this::accept));
  }

  public int port() {
    return listener.getLocalPort();
  }

  void leadTo(int port) {
    target = port;
  }

  /** Resets every connection, and each new one. */
  void cut() throws IOException {
    isCut = true;
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  /** Holds back all that is sent, and even that a connection has been closed. */
  public void silence() {
    isSilent = true;
  }

  /**
   * Makes the present connections stay silent after {@link #mend}, as when a firewall forgets them.
   */
  void forgetConnections() {
    dead.addAll(sockets);
  }

  void mend() {
    isCut = false;
    isSilent = false;
  }

  private Void accept() throws IOException {
    while (true) {
      Socket client = listener.accept();
      Socket server = new Socket();
      sockets.addAll(List.of(client, server));
      threads.execute(
          new FutureTask<>(
              () ->
                  pump(
                      client,
                      server,
                      () -> {
                        if (!isCut) {
                          server.connect(
                              new InetSocketAddress(InetAddress.getLoopbackAddress(), target));
                          threads.execute(new FutureTask<>(() -> pump(server, client, () -> true)));
                        }
                        return server.isConnected();
                      })));
    }
  }

  private Void pump(Socket from, Socket to, Callable<Boolean> connect) throws Exception {
    try (from;
        to) {
      byte[] buffer = new byte[1 << 14];
      try {
        from.setTcpNoDelay(true);
        for (int length = connect.call() ? 0 : -1;
            length >= 0;
            length = from.getInputStream().read(buffer)) {
          if (!passes(from)) {
            break;
          }
          to.getOutputStream().write(buffer, 0, length);
        }
      } finally {
        passes(from);
      }
    } finally {
      sockets.remove(from);
      sockets.remove(to);
      dead.remove(from);
    }
    return null;
  }

  /** Waits out a silence, and returns whether the connection has survived it. */
  private boolean passes(Socket from) throws InterruptedException {
    while (isSilent) {
      Thread.sleep(10);
    }
    if (dead.remove(from)) {
      Thread.sleep(LIFE_OF_THE_DEAD.toMillis());
      return false;
    }
    return true;
  }

  @Override
  public void close() throws IOException {
    listener.close();
    cut();
    threads.shutdownNow();
  }
}
