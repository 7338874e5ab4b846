package dev.txcache.harness.contenders;

import dev.txcache.harness.engine.Client;
import dev.txcache.harness.engine.Load;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Round;
import dev.txcache.harness.report.Row;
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

  private Race() {}

  /**
   * Gives each entrant a turn to warm up, and then one in each round. Anomalies and errors of the
   * warm-up count in the first.
   */
  public static void run(
      List<Entrant> entrants, Pace warmUp, int rounds, Pace pace, BiConsumer<Turn, Row> figures)
      throws Exception {
    Progress progress = new Progress("Running", (1L + rounds) * entrants.size());
    Map<Node, Round> warmUps = new HashMap<>();
    for (Entrant entrant : entrants) {
      warmUps.put(entrant.node, Load.run(entrant.clients, warmUp));
      progress.advance(1);
    }
    for (int round = 0; round < rounds; round++) {
      for (Entrant entrant : entrants) {
        Turn turn = Turn.take(entrant.node, entrant.clients, pace);
        figures.accept(turn, entrant.row);
        Round before = warmUps.remove(entrant.node);
        entrant.row.add(
            Turn.ANOMALIES,
            (double) (turn.round().wrong() + (before == null ? 0 : before.wrong())));
        entrant.row.add(
            Turn.ERRORS, (double) (turn.round().errors() + (before == null ? 0 : before.errors())));
        progress.advance(1);
      }
    }
  }
}
