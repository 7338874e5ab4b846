package dev.txcache.failover.chaos;

import static dev.txcache.testing.Polls.soon;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Commands;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A {@link Seller}, as its parent sees it. */
final class SellerProcess implements AutoCloseable {
  /** Only what it needs, since its start is most of the cost of a kill. */
  private static final String CLASS_PATH =
      Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
          .filter(
              entry ->
                  entry.matches(".*/(target|txcache|jackson|postgresql|HikariCP|slf4j-api)/.*"))
          .collect(joining(File.pathSeparator));

  private final Process process;
  private final PrintWriter input;
  private final Thread reader;
  private volatile boolean isReady;
  private volatile boolean isHalted;

  SellerProcess(Shop shop, Consumer<String[]> answers) throws IOException {
    process =
        new ProcessBuilder(
                Commands.JAVA.toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx128m",
                "-cp",
                CLASS_PATH,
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
          isHalted = true;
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

  boolean isHalted() {
    return isHalted;
  }

  void send(String line) {
    input.println(line);
  }

  void signal(String name) {
    Commands.run("bash", "-c", "kill -" + name + " " + process.pid());
  }

  void resume() {
    isHalted = false;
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
