package dev.txcache.failover.chaos;

import static dev.txcache.testing.Polls.soon;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Commands;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.function.Consumer;

/** A {@link Seller}, as its parent sees it. */
final class SellerProcess implements AutoCloseable {
  private final Process process;
  private final PrintWriter input;
  private final Thread reader;
  private volatile boolean isReady;
  private volatile String haltedAt;

  SellerProcess(Shop shop, Consumer<String[]> answers) throws IOException {
    process =
        new ProcessBuilder(
                Commands.JAVA.toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx128m",
                "-cp",
                System.getProperty("java.class.path"),
                Seller.class.getName(),
                shop.a.url(),
                shop.b.url())
            .redirectErrorStream(true)
            .start();
    input = new PrintWriter(process.outputWriter(UTF_8), true);
    reader = new Thread(() -> read(answers));
    reader.start();
  }

  private void read(Consumer<String[]> answers) {
    try (BufferedReader lines = process.inputReader(UTF_8)) {
      for (String line; (line = lines.readLine()) != null; ) {
        if (line.startsWith("answer ")) {
          answers.accept(line.split(" ", 4));
        } else if (line.startsWith("halted ")) {
          haltedAt = line.substring("halted ".length());
        }
        isReady |= line.equals("ready");
      }
    } catch (IOException e) {
      // It has been killed.
    }
  }

  boolean isReady() {
    return isReady && process.isAlive();
  }

  String haltedAt() {
    return haltedAt;
  }

  void send(String line) {
    input.println(line);
  }

  void signal(String name) {
    Commands.run("bash", "-c", "kill -" + name + " " + process.pid());
  }

  void resume() {
    haltedAt = null;
    signal("CONT");
    send("go");
  }

  /** Kills it, and takes in what it had already said. */
  @Override
  public void close() {
    process.toHandle().destroyForcibly();
    soon().until(() -> !reader.isAlive());
  }
}
