package dev.txcache.jmh;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.io.OutputStream;
import java.net.Socket;
import javax.net.SocketFactory;

/** Makes pgjdbc's sockets. It flushes once before each reply that it waits for. */
public final class CountingSockets extends SocketFactory {
  @Override
  public Socket createSocket() {
    return new Socket() {
      @Override
      public OutputStream getOutputStream() throws IOException {
        return new FilterOutputStream(super.getOutputStream()) {
          private boolean hasWritten;

          @Override
          public void write(byte[] bytes, int from, int length) throws IOException {
            out.write(bytes, from, length);
            hasWritten = true;
          }

          @Override
          public void flush() {
            if (hasWritten) {
              Caller.countRoundTrip();
            }
            hasWritten = false;
          }
        };
      }
    };
  }

  @Override
  public Socket createSocket(String host, int port) {
    throw connectsByItself();
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort) {
    throw connectsByItself();
  }

  @Override
  public Socket createSocket(InetAddress host, int port) {
    throw connectsByItself();
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
    throw connectsByItself();
  }

  private static UnsupportedOperationException connectsByItself() {
    return new UnsupportedOperationException("pgjdbc connects its sockets by itself");
  }
}
