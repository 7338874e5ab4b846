package dev.txcache.failover.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Checks the protocol exhaustively. */
class ModelTest {
  @ParameterizedTest
  @EnumSource
  void thereIsOneWinnerAndOneSettlerCanAlwaysFinish(Strategy strategy) {
    Model.Outcome outcome = new Model(strategy, 2, null).check();
    System.out.println(strategy + ": " + outcome.states() + " states");
    assertThat(outcome.violation()).isNull();
  }

  @ParameterizedTest
  @EnumSource
  void theCheckFailsWithoutAnyOneRule(Model.Rule removed) {
    Model.Outcome outcome = new Model(Strategy.SIBLINGS, 1, removed).check();
    System.out.println("Without " + removed + ": " + outcome.violation());
    assertThat(outcome.violation()).isNotNull();
  }

  @Test
  void workOfAnyLengthCommitsWithinAboutThreeTimesThatHoweverItIsRetried() {
    for (int work = 1; work <= 70; work++) {
      TakeoverModel model = new TakeoverModel(work, null);
      // Looks that come late add a little to each of the takeovers.
      assertThat(model.longestWait(0)).as("%d ticks", work).isBetween(work, 3 * work + 20);
      assertThat(model.longestWait(2)).as("%d ticks", work).isLessThan(TakeoverModel.NEVER);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aRequestCanWaitForEverWithoutAnyOneRuleOfTakeovers(TakeoverModel.Rule removed) {
    assertThat(new TakeoverModel(5, removed).longestWait(1))
        .isGreaterThanOrEqualTo(TakeoverModel.NEVER);
  }
}
