package dev.txcache.harness.tpcw;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.txcache.harness.engine.Draws;
import dev.txcache.harness.engine.Transitions;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MixTest {
  private static final int STEPS = 1_000_000;

  @ParameterizedTest
  @CsvSource({
    "BROWSING, 29 11 11 21 12 11 2 0.82 0.75 0.69 0.30 0.25 0.10 0.09",
    "SHOPPING, 16 5 5 17 20 17 11.6 3 2.6 1.2 0.75 0.66 0.10 0.09",
    "ORDERING, 9.12 0.46 0.46 12.35 14.53 13.08 13.53 12.86 12.73 10.18 0.25 0.22 0.12 0.11"
  })
  void itsTransitionsGiveTheSpecifiedShares(Mix mix, String percents) {
    Transitions<Interaction> transitions = mix.transitions();
    Draws draw = new Draws(1, 0);
    Map<Interaction, Long> visits =
        Stream.iterate(Interaction.HOME, page -> transitions.after(page, draw))
            .limit(STEPS)
            .collect(Collectors.groupingBy(page -> page, Collectors.counting()));

    Iterator<String> specified = List.of(percents.split(" ", -1)).iterator();
    for (Interaction page : Interaction.values()) {
      double percent = Double.parseDouble(specified.next());
      assertThat(100.0 * visits.get(page) / STEPS)
          .as(page.name())
          .isCloseTo(percent, within(0.02 + percent / 100));
    }
  }
}
