package dev.txcache.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.session.KnownPools;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;

/** A loopback TCP relay in front of a test database, which can go deaf. */
public final class Relay implements AutoCloseable {
  private final ServerSocket listener;
  private final Database database;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final Set<Socket> ofFeeds = ConcurrentHashMap.newKeySet();
  private volatile boolean dropsReplies;
  private volatile boolean isFeedCut;
  private volatile boolean isCutSilent;

  public Relay(Database database) throws IOException {
    this.database = database;
    this.listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    int port = database.port();
    inBackground(
        () -> {
          while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(InetAddress.getLoopbackAddress(), port);

            sockets.addAll(List.of(client, server));
            inBackground(() -> pump(client, server, true));
            inBackground(() -> pump(server, client, false));
          }
        });
  }

  public String url() {
    return database.urlThrough(listener.getLocalPort());
  }

  /** While set, requests still reach the server. */
  public void dropReplies(boolean drop) {
    dropsReplies = drop;
  }

  /** Closes or silences the connections of feeds, new ones included, and leaves the rest. */
  public void cutFeed(boolean silently) {
    isCutSilent = silently;
    isFeedCut = true;
  }

  public void mendFeed() {
    isFeedCut = false;
  }

  private Void pump(Socket from, Socket to, boolean isRequest) throws IOException {
    try (from;
        to) {
      to.setTcpNoDelay(true);
      byte[] buffer = new byte[1 << 16];
      for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {

        if (isRequest
            && new String(buffer, 0, length, UTF_8).contains(KnownPools.FEED_APPLICATION_NAME)) {
          ofFeeds.addAll(List.of(from, to));
        }
        if (isFeedCut && ofFeeds.contains(from)) {
          if (!isCutSilent) {
            break;
          }
        } else if (isRequest || !dropsReplies) {
          to.getOutputStream().write(buffer, 0, length);
        }
      }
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
