package dev.txcache.failover.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;

/** A loopback relay that can be cut. It gives each connection to the next of its ports. */
final class Link implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicReference<String> fatalReply = new AtomicReference<>();

  Link(int... ports) throws IOException {
    untilClosed(
        () -> {
          for (int turn = 0; ; turn++) {
            Socket client = listener.accept();
            int port = ports[turn % ports.length];
            untilClosed(() -> connect(client, port));
          }
        });
  }

  int port() {
    return listener.getLocalPort();
  }

  /** Closes the connection that next answers with these words, and drops that answer. */
  void cutAtReply(String words) {
    fatalReply.set(words);
  }

  void cutAll() {
    for (Socket socket : sockets) {
      try {
        socket.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private Void connect(Socket client, int port) throws IOException {
    try (client;
        Socket server = new Socket(InetAddress.getLoopbackAddress(), port)) {
      sockets.add(client);
      untilClosed(() -> pump(client, server, false));
      return pump(server, client, true);
    } finally {
      sockets.remove(client);
    }
  }

  private Void pump(Socket from, Socket to, boolean isReply) throws IOException {
    try (from;
        to) {
      to.setTcpNoDelay(true);
      byte[] buffer = new byte[1 << 16];
      for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {
        String words = isReply ? fatalReply.get() : null;
        if (words != null
            && new String(buffer, 0, length, UTF_8).contains(words)
            && fatalReply.compareAndSet(words, null)) {
          break;
        }
        to.getOutputStream().write(buffer, 0, length);
      }
    }
    return null;
  }

  private static void untilClosed(Callable<Void> task) {
    new Thread(new FutureTask<>(task)).start();
  }

  void goDown() throws IOException {
    listener.close();
    cutAll();
  }

  @Override
  public void close() throws IOException {
    goDown();
  }
}
