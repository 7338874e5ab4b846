package dev.txcache.harness.chaos;

import static java.util.stream.Collectors.joining;

import dev.txcache.harness.engine.Child;
import dev.txcache.harness.engine.Usage;
import dev.txcache.harness.engine.Waiting;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Signals for processes that the harness has started. */
final class Signals {
  private Signals() {}

  /** A process may have ended meanwhile, which is no error. */
  static void send(String signal, List<ProcessHandle> processes) throws IOException {
    new Child(
            Stream.concat(
                    Stream.of("bash", "-c", "kill -s \"$@\" 2>/dev/null; true", "bash", signal),
                    processes.stream()
                        .filter(ProcessHandle::isAlive)
                        .map(process -> "" + process.pid()))
                .toArray(String[]::new))
        .finish();
  }

  static void kill(List<ProcessHandle> processes) throws Exception {
    processes.forEach(ProcessHandle::destroyForcibly);
    awaitEnd(processes);
  }

  static void awaitEnd(List<ProcessHandle> processes) throws Exception {
    Waiting.until("processes to end", () -> processes.stream().allMatch(Usage::hasEnded));
  }

  /**
   * Stops them while the code runs. They go on even if the harness is interrupted, so that they can
   * be ended.
   */
  static void whileStopped(List<ProcessHandle> processes, Action meanwhile) throws Exception {
    String pids = processes.stream().map(process -> "" + process.pid()).collect(joining(" "));
    Child keeper =
        new Child(
            "bash",
            "-c",
            "trap 'kill -s CONT $0 2>/dev/null; exit 0' EXIT; kill -s STOP $0 2>/dev/null; echo; read -r",
            pids);
    try {
      keeper.output().readLine();
      meanwhile.run();
    } finally {
      keeper.input().close();
      keeper.handle().onExit().join();
    }
  }
}
