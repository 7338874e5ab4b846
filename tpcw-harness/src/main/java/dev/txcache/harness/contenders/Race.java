package dev.txcache.harness.contenders;

import dev.txcache.harness.engine.Client;
import dev.txcache.harness.engine.Load;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Round;
import dev.txcache.harness.engine.Usage;
import dev.txcache.harness.report.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** Clients against several contenders, which take turns so that noise hits all alike. */
public final class Race {
  /**
   * A contender with its clients.
   *
   * @param row where its figures go
   */
  public record Entrant(Row row, Node node, List<? extends Client> clients) {}

  private static final int COMPILER_POLLS = 30;
  private static final long POLL_MILLIS = 100;

  private Race() {}

  /**
   * Beside busy clients on few processors, the JIT gets so little time that it would still be at
   * work in the rounds.
   */
  private static void letTheCompilerCatchUp() throws InterruptedException {
    double busy = 1;
    for (int poll = 0; poll < COMPILER_POLLS && busy > 0.4; poll++) {
      Usage before = Usage.ofThisProcess();
      Thread.sleep(POLL_MILLIS);
      busy = Usage.ofThisProcess().since(before).cpuSeconds() * 1000 / POLL_MILLIS;
    }
  }

  public static void run(
      List<Entrant> entrants, Pace warmUp, int rounds, Pace pace, BiConsumer<Turn, Row> figures)
      throws Exception {
    run(entrants, 1, warmUp, rounds, pace, figures);
  }

  /**
   * Gives each entrant turns to warm up, and then one in each round. Anomalies and errors of the
   * warm-up count in the first.
   */
  public static void run(
      List<Entrant> entrants,
      int warmUps,
      Pace warmUp,
      int rounds,
      Pace pace,
      BiConsumer<Turn, Row> figures)
      throws Exception {
    Progress progress = new Progress("Running", ((long) warmUps + rounds) * entrants.size());
    Map<Node, List<Round>> uncounted = new HashMap<>();
    for (int round = -warmUps; round < rounds; round++) {
      for (Entrant entrant : entrants) {
        List<Round> own = uncounted.computeIfAbsent(entrant.node, absent -> new ArrayList<>());
        if (round < 0) {
          own.add(Load.run(entrant.clients, warmUp));
          letTheCompilerCatchUp();
        } else {
          Turn turn = Turn.take(entrant.node, entrant.clients, pace);
          figures.accept(turn, entrant.row);
          own.add(turn.round());
          entrant.row.add(Turn.ANOMALIES, (double) own.stream().mapToLong(Round::wrong).sum());
          entrant.row.add(Turn.ERRORS, (double) own.stream().mapToLong(Round::errors).sum());
          own.clear();
        }
        progress.advance(1);
      }
    }
  }
}
