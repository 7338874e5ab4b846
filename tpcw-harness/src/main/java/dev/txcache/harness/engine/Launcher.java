package dev.txcache.harness.engine;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The {@code ./txcache} that has started this process. */
public final class Launcher {
  public static final String SHARED_SCRATCH = "TXCACHE_SHARED_SCRATCH";

  private Launcher() {}

  public static boolean isPresent() {
    return System.getenv("TXCACHE_LAUNCHER") != null;
  }

  /** Returns the folder that the launcher clears afterwards. */
  public static Path scratch() {
    return Path.of(variable("TXCACHE_SCRATCH"));
  }

  /** Returns the same, or that of the run which this one is part of. */
  static Path sharedScratch() {
    String outer = System.getenv(SHARED_SCRATCH);
    return outer == null ? scratch() : Path.of(outer);
  }

  private static String variable(String name) {
    String value = System.getenv(name);
    if (value == null) {
      throw new IllegalArgumentException("Run this through ./txcache, which starts the databases.");
    }
    return value;
  }

  public static Child start(Map<String, String> environment, List<String> arguments)
      throws IOException {
    return new Child(
        environment,
        Stream.concat(Stream.of(variable("TXCACHE_LAUNCHER")), arguments.stream())
            .toArray(String[]::new));
  }

  /** Returns the output of a command that must succeed. */
  public static String run(List<String> arguments) throws IOException {
    return start(Map.of("TXCACHE_QUIET", "1"), arguments).finish();
  }
}
