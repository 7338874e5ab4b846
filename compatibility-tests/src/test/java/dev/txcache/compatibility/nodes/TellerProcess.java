package dev.txcache.compatibility.nodes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.testing.Commands;
import dev.txcache.testing.Daemon;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** A running {@link Teller}. */
final class TellerProcess implements AutoCloseable {
  /**
   * Without an empty last entry, which would add the working directory and all that tests write.
   */
  private static final String CLASS_PATH =
      System.getProperty("java.class.path").replaceFirst(":+$", "");

  private final Daemon daemon;
  private int asked;

  /** The folder is added to the tests' own class path. */
  TellerProcess(String databaseUrl, Path classes, String... properties) {
    List<Object> command =
        Commands.smallJava(classes + File.pathSeparator + CLASS_PATH, Teller.class);
    Arrays.stream(properties).forEach(property -> command.add("--" + property));
    daemon = new Daemon(Map.of("DATABASE", databaseUrl), command);
  }

  String ask(String command) {
    String prefix = "reply " + ++asked + ": ";
    try {
      daemon.process().outputWriter(UTF_8).append(asked + " " + command + "\n").flush();
    } catch (IOException e) {
      throw new UncheckedIOException(daemon.log(), e);
    }
    String log = daemon.awaitLog(prefix).log();
    int at = log.indexOf(prefix) + prefix.length();
    return log.substring(at, log.indexOf(";\n", at));
  }

  long count(String command) {
    return Long.parseLong(ask(command));
  }

  @Override
  public void close() {
    daemon.close();
  }
}
