package dev.txcache.harness.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;

/** A process that ends with this one. */
public final class Child implements AutoCloseable {
  private final Process process;

  public Child(String... command) throws IOException {
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  public BufferedReader output() {
    return process.inputReader(UTF_8);
  }

  public Writer input() {
    return process.outputWriter(UTF_8);
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().join();
  }
}
