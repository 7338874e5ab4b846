package dev.txcache.harness.engine;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** What some processes have used, with their children, living and dead. */
public record Usage(double cpuSeconds, long bytesFromDevice) {
  public static final Usage NONE = new Usage(0, 0);

  /** Linux reports times in these, whatever its own clock is. */
  private static final double TICKS_A_SECOND = 100;

  /** A process that is busy itself never holds still. */
  private static final int MAX_READINGS = 3;

  /** A child that ends meanwhile moves its share to its parent, so then both are read again. */
  public static Usage of(ProcessHandle process) {
    for (int readings = 1; ; readings++) {
      Usage own = ofOne(process);
      Usage all = process.children().map(Usage::ofOne).reduce(own, Usage::plus);
      if (readings == MAX_READINGS || ofOne(process).equals(own)) {
        return all;
      }
    }
  }

  /** Leaves out the children, which are the servers. */
  public static Usage ofThisProcess() {
    return new Usage(
        (double) ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9,
        0);
  }

  private static Usage ofOne(ProcessHandle process) {
    Path folder = Path.of("/proc", Long.toString(process.pid()));
    long ticks = 0;
    long bytes = 0;
    try {
      String stat = Files.readString(folder.resolve("stat"));
      // After the name come the state and ten more fields, and then the four times.
      ticks =
          Arrays.stream(stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1), 11, 15)
              .mapToLong(Long::parseLong)
              .sum();
      bytes =
          Long.parseLong(
              Files.readString(folder.resolve("io"))
                  .replaceFirst("(?s).*read_bytes: (\\d+).*", "$1"));
    } catch (IOException e) {
      // It has just ended, and its parent will report it; or it is another user's, who shows only
      // times.
    }
    return new Usage((double) ticks / TICKS_A_SECOND, bytes);
  }

  /** Another user's do not, even to root in a container. Their bytes count as zero. */
  public static boolean showsDeviceReads(ProcessHandle process) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/io")).contains("read_bytes");
    } catch (IOException e) {
      return false;
    }
  }

  /** Returns a number of /proc's status file, or zero if the process has just ended. */
  public static long status(ProcessHandle process, String field) {
    try {
      return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
          .filter(line -> line.startsWith(field + ":"))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
          .sum();
    } catch (IOException e) {
      return 0;
    }
  }

  /**
   * Goes by its memory, since Java cannot tell: to Java one that nobody has reaped is alive, and in
   * a container another user's has no command even while it runs.
   */
  public static boolean hasEnded(ProcessHandle process) {
    return !process.isAlive() || status(process, "VmSize") == 0;
  }

  public Usage plus(Usage other) {
    return new Usage(cpuSeconds + other.cpuSeconds, bytesFromDevice + other.bytesFromDevice);
  }

  public Usage since(Usage before) {
    return new Usage(cpuSeconds - before.cpuSeconds, bytesFromDevice - before.bytesFromDevice);
  }
}
