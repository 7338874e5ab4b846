package dev.txcache.testing;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/**
 * Ports that stay a test's own while its server is yet to start, or is down.
 *
 * <p>They lie below those that the kernel hands out. Each is a locked byte of one file, so that the
 * JVMs that run tests side by side never choose the same.
 */
final class Ports {
  private static final int FIRST = 20_000;
  private static final int LAST = 32_000;

  private static FileChannel locks;
  private static int next = FIRST;

  private Ports() {}

  static synchronized int reserve() {
    try {
      if (locks == null) {
        String name = "txcache-test-ports-" + System.getProperty("user.name");
        locks =
            FileChannel.open(Path.of(System.getProperty("java.io.tmpdir"), name), CREATE, WRITE);
      }
      while (next <= LAST) {
        int port = next++;
        if (locks.tryLock(port, 1, false) != null && isFree(port)) {
          return port;
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    throw new IllegalStateException("No port is free from " + FIRST + " to " + LAST);
  }

  private static boolean isFree(int port) throws IOException {
    try {
      new ServerSocket(port, 1, InetAddress.getLoopbackAddress()).close();
      return true;
    } catch (BindException taken) {
      return false;
    }
  }
}
