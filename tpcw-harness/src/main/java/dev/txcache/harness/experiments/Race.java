package dev.txcache.harness.experiments;

import static java.util.Objects.requireNonNull;

import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.engine.ClosedLoop;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.report.Results;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;

/**
 * Closed-loop clients against several contenders, which take turns so that noise hits all alike.
 */
final class Race implements AutoCloseable {
  static final String THROUGHPUT = "requests/s";
  static final String MEDIAN = "p50 ms";
  static final String TAIL = "p99 ms";
  static final String HIT_RATE = "hits %";
  static final String WRONG = "wrong answers";
  static final String WRONG_SHARE = "wrong %";
  static final String ERRORS = "errors";

  private final Map<Node, List<? extends ClosedLoop.Client>> entrants = new LinkedHashMap<>();

  void enter(Node node, List<? extends ClosedLoop.Client> clients) {
    entrants.put(node, clients);
  }

  /** Wrong answers and errors count even in the warm-up, where they go to the first round. */
  void run(Results results, int warmUps, int rounds, Duration length)
      throws InterruptedException, ExecutionException {
    Progress progress = new Progress("Running", (long) (warmUps + rounds) * entrants.size());
    Map<Node, Long> wrong = new HashMap<>();
    Map<Node, Long> errors = new HashMap<>();
    for (int round = -warmUps; round < rounds; round++) {
      for (Map.Entry<Node, List<? extends ClosedLoop.Client>> entrant : entrants.entrySet()) {
        Node node = entrant.getKey();
        Node.Lookups before = node.lookups();
        ClosedLoop.Round measured = ClosedLoop.run(entrant.getValue(), length);
        wrong.merge(node, measured.wrong(), Long::sum);
        errors.merge(node, measured.errors(), Long::sum);
        if (round >= 0) {
          String name = node.contender().label();
          results.add(name, THROUGHPUT, measured.perSecond());
          results.add(name, MEDIAN, measured.millisAt(50));
          results.add(name, TAIL, measured.millisAt(99));
          results.add(name, HIT_RATE, node.lookups().percentHitSince(before));
          results.add(
              name,
              WRONG_SHARE,
              100.0 * (double) measured.wrong() / (double) Math.max(1, measured.answered()));
          results.add(name, WRONG, requireNonNull(wrong.remove(node)).doubleValue());
          results.add(name, ERRORS, requireNonNull(errors.remove(node)).doubleValue());
        }
        progress.advance(1);
      }
    }
  }

  @Override
  public void close() {
    entrants.keySet().forEach(Node::close);
  }
}
