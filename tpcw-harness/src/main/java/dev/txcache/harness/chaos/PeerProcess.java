package dev.txcache.harness.chaos;

import dev.txcache.harness.engine.Child;
import java.io.IOException;
import java.io.Writer;
import java.util.List;
import java.util.Map;

/** The harness's end of a {@link Peer}. */
final class PeerProcess implements AutoCloseable {
  final Child process;

  private final Writer input;
  private volatile Peer.Status status;

  /** Returns once it has first reported. */
  PeerProcess(Map<String, String> environment, String url, List<String> arguments)
      throws IOException {
    process =
        Child.java(
            environment,
            Peer.class,
            List.of("-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
            arguments);
    input = process.input();
    input.append(url).append('\n').flush();
    String first = process.output().readLine();
    if (first == null) {
      throw new IOException("An application did not start, for the reason above.");
    }
    status = Peer.Status.parse(first);
    Thread listener = new Thread(this::listen);
    listener.setDaemon(true);
    listener.start();
  }

  private void listen() {
    try {
      for (String line; (line = process.output().readLine()) != null; ) {
        status = Peer.Status.parse(line);
      }
    } catch (IOException e) {
      // It has been killed.
    }
  }

  Peer.Status status() {
    return status;
  }

  void tell(Peer.Promise promise) {
    send(promise.line());
  }

  void renewPool() {
    send(Peer.RENEW_POOL);
  }

  private synchronized void send(String line) {
    try {
      input.append(line).append('\n').flush();
    } catch (IOException e) {
      // It has been killed.
    }
  }

  /** Lets it write the rest of its history. */
  void finish() throws IOException {
    input.close();
    process.awaitSuccess();
  }

  @Override
  public void close() {
    process.close();
  }
}
