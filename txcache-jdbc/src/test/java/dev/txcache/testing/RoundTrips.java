package dev.txcache.testing;

import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.SocketFactory;

/** A socket factory for pgjdbc that counts how often a client waits for what it has asked. */
public final class RoundTrips extends SocketFactory {
  private static final AtomicInteger COUNT = new AtomicInteger();

  public static int count() {
    return COUNT.get();
  }

  @Override
  public Socket createSocket() {
    return new Socket() {
      private boolean asked;

      @Override
      public OutputStream getOutputStream() throws IOException {
        return new FilterOutputStream(super.getOutputStream()) {
          @Override
          public void write(byte[] bytes, int from, int length) throws IOException {
            asked = true;
            out.write(bytes, from, length);
          }
        };
      }

      @Override
      public InputStream getInputStream() throws IOException {
        return new FilterInputStream(super.getInputStream()) {
          @Override
          public int read(byte[] bytes, int from, int length) throws IOException {
            COUNT.addAndGet(asked ? 1 : 0);
            asked = false;
            return in.read(bytes, from, length);
          }
        };
      }
    };
  }

  // pgjdbc connects its sockets itself.

  @Override
  public Socket createSocket(String host, int port) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Socket createSocket(InetAddress host, int port) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
    throw new UnsupportedOperationException();
  }
}
