package dev.txcache.internal.tier;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.share.Wire;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** One blocking connection to a cache server, for one thread at a time. Any thread may close it. */
public final class ServerConnection implements AutoCloseable {
  private static final SecureRandom RANDOM = new SecureRandom();

  /** A write this small cannot block: all earlier ones were answered, so the buffer is empty. */
  private static final int NEVER_BLOCKS_BYTES = 2048;

  /** The socket beneath any TLS. Closing the TLS socket would wait for a write that is stuck. */
  private final Socket rawSocket;

  private final InputStream in;
  private final OutputStream out;

  private ServerConnection(Socket rawSocket, Socket outer) throws IOException {
    this.rawSocket = rawSocket;
    this.in = new BufferedInputStream(outer.getInputStream());
    this.out = outer.getOutputStream();
  }

  /** Connects, and authenticates both sides by the shared secret. */
  public static ServerConnection open(
      TierUrl.Host host, @Nullable SSLSocketFactory tls, String secret) throws IOException {
    int timeoutMillis = (int) TierSettings.IO_TIMEOUT.toMillis();
    Socket socket = new Socket(Proxy.NO_PROXY);
    try {
      socket.setTcpNoDelay(true);
      socket.setKeepAlive(true);
      socket.setSoTimeout(timeoutMillis);
      socket.connect(new InetSocketAddress(host.name(), host.port()), timeoutMillis);
      ServerConnection connection =
          new ServerConnection(socket, tls == null ? socket : startTls(socket, host, tls));
      connection.authenticate(secret);
      return connection;
    } catch (IOException | RuntimeException e) {
      socket.close();
      throw e;
    }
  }

  private static Socket startTls(Socket socket, TierUrl.Host host, SSLSocketFactory tls)
      throws IOException {
    SSLSocket secured = (SSLSocket) tls.createSocket(socket, host.name(), host.port(), true);
    SSLParameters parameters = secured.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    secured.setSSLParameters(parameters);
    try {
      secured.startHandshake();
    } catch (SSLException e) {
      throw new IOException(
          "TLS failed ("
              + CircuitBreaker.describe(e)
              + "); check that the server has --tls-cert, and that its certificate is trusted and names this host");
    }
    return secured;
  }

  private void authenticate(String secret) throws IOException {
    byte[] clientNonce = new byte[Wire.NONCE_BYTES];
    byte[] serverNonce = new byte[Wire.NONCE_BYTES];
    byte[] proof = new byte[Wire.PROOF_BYTES];
    RANDOM.nextBytes(clientNonce);
    try {
      exchange(
              frame(Wire.HELLO, 5 + clientNonce.length)
                  .putInt(Wire.MAGIC)
                  .put((byte) Wire.VERSION)
                  .put(clientNonce),
              TierSettings.IO_TIMEOUT)
          .get(serverNonce);
    } catch (EOFException | SocketException e) {
      throw new IOException(
          "it hung up on the greeting; is it a cache server, and does it expect txcaches://?");
    }
    exchange(
            frame(Wire.PROOF, proof.length)
                .put(Wire.proof(secret, false, clientNonce, serverNonce)),
            TierSettings.IO_TIMEOUT)
        .get(proof);
    if (!MessageDigest.isEqual(proof, Wire.proof(secret, true, clientNonce, serverNonce))) {
      throw new IOException("it does not know the secret");
    }
  }

  /** Returns a buffer with a frame's header, and room for exactly {@code bodyBytes} more. */
  public static ByteBuffer frame(byte kind, int bodyBytes) {
    return ByteBuffer.allocate(5 + bodyBytes).putInt(1 + bodyBytes).put(kind);
  }

  /** Sends a frame and returns its reply's body. After an exception, close the connection. */
  @SuppressWarnings("ByteBufferBackingArray") // frame() has made it
  public ByteBuffer exchange(ByteBuffer request, Duration timeout) throws IOException {
    write(request.array());
    long deadline = System.nanoTime() + timeout.toNanos();
    ByteBuffer header = read(5, deadline);
    int length = header.getInt();
    byte kind = header.get();
    if (length < 1 || length > Wire.MAX_FRAME || (kind != request.get(4) && kind != Wire.REFUSAL)) {
      throw new IOException("it does not speak the cache server's protocol");
    }
    ByteBuffer body = read(length - 1, deadline);
    if (kind == Wire.REFUSAL) {
      throw new IOException(UTF_8.decode(body).toString().replaceAll("\\p{Cntrl}", " "));
    }
    return body;
  }

  /** Closes the socket if a large write stalls, since sockets have no time-out for writes. */
  private void write(byte[] frame) throws IOException {
    if (frame.length <= NEVER_BLOCKS_BYTES) {
      out.write(frame);
      return;
    }
    CompletableFuture<Boolean> written = new CompletableFuture<>();
    CompletableFuture<?> unused =
        written
            .orTimeout(TierSettings.IO_TIMEOUT.toNanos(), TimeUnit.NANOSECONDS)
            .exceptionally(
                late -> {
                  close();
                  return false;
                });
    try {
      out.write(frame);
    } catch (IOException e) {
      throw written.isCompletedExceptionally() ? new SocketTimeoutException() : e;
    } finally {
      written.complete(true);
    }
  }

  private ByteBuffer read(int length, long deadline) throws IOException {
    byte[] bytes = new byte[length];
    for (int filled = 0; filled < length; ) {
      // Bytes that have arrived are read even after the deadline: this process may have paused.
      rawSocket.setSoTimeout(
          (int) Math.max(1, TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime())));
      int more = in.read(bytes, filled, length - filled);
      if (more < 0) {
        throw new EOFException("it closed the connection");
      }
      filled += more;
    }
    return ByteBuffer.wrap(bytes);
  }

  @Override
  public void close() {
    try {
      rawSocket.close();
    } catch (IOException ignored) {
      // The connection is unusable either way.
    }
  }
}
