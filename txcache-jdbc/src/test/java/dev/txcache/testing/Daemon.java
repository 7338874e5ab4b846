package dev.txcache.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A process that a test starts, signals and ends. Its output goes to a file. */
public final class Daemon implements AutoCloseable {
  private final Process process;
  private final Path log;
  private final Thread atExit;

  public Daemon(Map<String, String> environment, List<?> command) {
    try {
      log = Files.createTempFile("txcache-test", ".log");
      ProcessBuilder builder =
          new ProcessBuilder(command.stream().map(String::valueOf).toList())
              .redirectErrorStream(true)
              .redirectOutput(log.toFile());
      builder.environment().putAll(environment);
      process = builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    atExit = new Thread(process::destroyForcibly);
    Runtime.getRuntime().addShutdownHook(atExit);
  }

  public Process process() {
    return process;
  }

  public String log() {
    try {
      return new String(Files.readAllBytes(log), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Daemon awaitLog(String words) {
    Polls.soon()
        .atMost(Duration.ofMinutes(2))
        .until(() -> !process.isAlive() || log().contains(words));
    assertThat(log()).contains(words);
    return this;
  }

  public void pause() {
    signal("STOP");
  }

  public void resume() {
    signal("CONT");
  }

  private void signal(String name) {
    Commands.run("bash", "-c", "kill -" + name + " " + process.pid());
  }

  /** Sends SIGTERM, and waits for the end. */
  public void stop() {
    process.destroy();
    process.onExit().join();
  }

  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    kill();
    Runtime.getRuntime().removeShutdownHook(atExit);
    log.toFile().delete();
  }
}
