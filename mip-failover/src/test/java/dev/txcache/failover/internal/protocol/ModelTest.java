package dev.txcache.failover.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;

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
}
