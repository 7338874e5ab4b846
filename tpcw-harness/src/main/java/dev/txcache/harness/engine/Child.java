package dev.txcache.harness.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A process that ends with this one. */
public final class Child implements AutoCloseable {
  private static final Set<Child> LIVING = ConcurrentHashMap.newKeySet();

  static {
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> LIVING.parallelStream().forEach(Child::close)));
  }

  private final Process process;

  public Child(String... command) throws IOException {
    this(Map.of(), command);
  }

  public Child(Map<String, String> environment, String... command) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().putAll(environment);
    process = builder.start();
    LIVING.add(this);
    var unused = process.onExit().thenRun(() -> LIVING.remove(this));
  }

  /** Runs a class of this program in a JVM of its own. */
  public static Child java(
      Map<String, String> environment, Class<?> main, List<String> options, List<String> arguments)
      throws IOException {
    return new Child(
        environment,
        Stream.of(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()),
                options,
                List.of("-cp", System.getProperty("java.class.path"), main.getName()),
                arguments)
            .flatMap(List::stream)
            .toArray(String[]::new));
  }

  public static boolean isInstalled(String program) {
    return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(":", -1))
        .anyMatch(folder -> Files.isExecutable(Path.of(folder, program)));
  }

  public static int freePort() throws IOException {
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return free.getLocalPort();
    }
  }

  public ProcessHandle handle() {
    return process.toHandle();
  }

  public BufferedReader output() {
    return process.inputReader(UTF_8);
  }

  public Writer input() {
    return process.outputWriter(UTF_8);
  }

  /** Returns all that it prints, once it has succeeded. */
  public String finish() throws IOException {
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.onExit().join().exitValue() != 0) {
      System.err.print(output);
      throw new Failure();
    }
    return output;
  }

  /** For a process whose output someone else reads. */
  public void awaitSuccess() throws IOException {
    if (process.onExit().join().exitValue() != 0) {
      throw new Failure();
    }
  }

  /** Returns the bytes that a JVM has in use after a full collection. */
  public long liveHeap() throws IOException {
    String histogram =
        new Child(
                Path.of(System.getProperty("java.home"), "bin", "jcmd").toString(),
                "" + process.pid(),
                "GC.class_histogram")
            .finish();
    return Long.parseLong(histogram.substring(histogram.stripTrailing().lastIndexOf(' ')).strip());
  }

  /** The process has failed, and has said why on standard error. */
  public static final class Failure extends IOException {
    private static final long serialVersionUID = 1;

    private Failure() {
      super("Stopped, for the reason above.");
    }
  }

  @Override
  public void close() {
    // A shell acts on a signal only once the command that it waits for has ended.
    List<ProcessHandle> commands = process.descendants().toList();
    process.destroy();
    commands.forEach(ProcessHandle::destroy);
    process.onExit().join();
  }
}
