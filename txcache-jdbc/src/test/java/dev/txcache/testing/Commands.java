package dev.txcache.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Assumptions;

/** Runs real processes. */
public final class Commands {
  public static final Path JAVA = Path.of(System.getProperty("java.home"), "bin", "java");

  /** How a process ended, with its standard output and error together. */
  public record Outcome(int status, String output) {}

  private Commands() {}

  /** Returns an optional program's path. Without it the test is skipped, except in CI. */
  public static String require(String program) {
    Outcome found = attempt(Map.of(), "bash", "-c", "PATH=$PATH:/usr/sbin; command -v " + program);
    Assumptions.assumeTrue(
        found.status == 0 || System.getenv("CI") != null, program + " is not installed");
    assertThat(found.status).as(program + " is installed").isZero();
    return found.output.strip();
  }

  public static Outcome attempt(Map<String, String> environment, Object... command) {
    ProcessBuilder builder =
        new ProcessBuilder(Arrays.stream(command).map(String::valueOf).toList())
            .directory(new File("/"))
            .redirectErrorStream(true);
    builder.environment().putAll(environment);
    try {
      Process process = builder.start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      return new Outcome(process.waitFor(), output);
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Returns the output of a command that must succeed. */
  public static String run(Map<String, String> environment, Object... command) {
    Outcome outcome = attempt(environment, command);
    assertThat(outcome.status).as("%s: %s", Arrays.toString(command), outcome.output).isZero();
    return outcome.output;
  }

  /** Returns the command for a JVM that starts quickly and stays small. More may be added to it. */
  public static List<Object> smallJava(String classPath, Class<?> main) {
    return new ArrayList<>(
        List.of(
            JAVA,
            "-Xmx256m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            classPath,
            main.getName()));
  }

  public static String run(Object... command) {
    return run(Map.of(), command);
  }
}
