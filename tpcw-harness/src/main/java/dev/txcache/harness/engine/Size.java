package dev.txcache.harness.engine;

import java.time.Duration;

/** How much of an experiment to run. */
public enum Size {
  /** Toy data for a moment, which shows only that the experiment works. */
  SMOKE,
  QUICK,
  FULL;

  public <T> T of(T smoke, T quick, T full) {
    return switch (this) {
      case SMOKE -> smoke;
      case QUICK -> quick;
      case FULL -> full;
    };
  }

  public Duration seconds(double smoke, double quick, double full) {
    return Duration.ofMillis(Math.round(1000 * of(smoke, quick, full)));
  }
}
