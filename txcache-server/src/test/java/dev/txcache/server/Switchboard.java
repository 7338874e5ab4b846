package dev.txcache.server;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;

/** One loopback address for a tier's node, which can move to another as it does in a fail-over. */
final class Switchboard implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket();
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final Set<Socket> silenced = ConcurrentHashMap.newKeySet();
  private volatile int target;

  Switchboard(int port) throws IOException {
    target = port;
    // A small window, so that a large write to a silent peer blocks.
    listener.setReceiveBufferSize(4096);
    listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    inBackground(
        () -> {
          while (true) {
            Socket client = listener.accept();
            sockets.add(client);
            inBackground(() -> join(client));
          }
        });
  }

  String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  /** Connections that are open stay with the old node. */
  void moveTo(int port) {
    target = port;
  }

  /** The connections that are open now carry nothing more, and are never closed. */
  void silenceOpenConnections() {
    silenced.addAll(sockets);
  }

  private Void join(Socket client) throws IOException {
    Socket server = new Socket(InetAddress.getLoopbackAddress(), target);
    sockets.add(server);
    inBackground(() -> pump(server, client));
    return pump(client, server);
  }

  private Void pump(Socket from, Socket to) throws IOException {
    to.setTcpNoDelay(true);
    byte[] buffer = new byte[4096];
    for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {
      if (silenced.contains(from)) {
        return null;
      }
      to.getOutputStream().write(buffer, 0, length);
    }
    if (!silenced.contains(from)) {
      to.close();
    }
    return null;
  }

  private static void inBackground(Callable<Void> untilClosed) {
    Thread thread = new Thread(new FutureTask<>(untilClosed));
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
