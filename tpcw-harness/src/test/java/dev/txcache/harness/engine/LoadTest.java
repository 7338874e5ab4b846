package dev.txcache.harness.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class LoadTest {
  @Test
  void aStallCountsAgainstAllThatQueueBehindIt() throws Exception {
    AtomicInteger requests = new AtomicInteger();
    Client stallsOnce =
        () ->
            requests.getAndIncrement() > 0
                || !new CountDownLatch(1).await(400, TimeUnit.MILLISECONDS);
    Round round = Load.run(List.of(stallsOnce), Pace.atRate(100, Duration.ofMillis(500)));

    assertThat(round.answered() + round.unsent()).isEqualTo(50);
    // Request n was due at 10n ms, and could not be sent before 400.
    assertThat(round.millisAt(50)).isGreaterThanOrEqualTo(140);
  }

  @Test
  void errorsAndWrongAnswersAreCountedApart() throws Exception {
    Client fails =
        () -> {
          throw new SQLException("on purpose");
        };
    Round round = Load.run(List.of(fails, () -> false, () -> true), Pace.requestsEach(7));
    assertThat(List.of(round.errors(), round.wrong(), round.answered()))
        .containsExactly(7L, 7L, 14L);
  }
}
