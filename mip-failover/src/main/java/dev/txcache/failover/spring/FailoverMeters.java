package dev.txcache.failover.spring;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Statistics;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.function.ToDoubleFunction;

/** A coordinator's {@link Statistics}, for Micrometer. */
record FailoverMeters(Coordinator coordinator) implements MeterBinder {
  @Override
  public void bindTo(MeterRegistry registry) {
    count(registry, "calls", Statistics::committed, "outcome", "committed");
    count(registry, "calls", Statistics::replayed, "outcome", "replayed");
    count(registry, "calls", Statistics::failed, "outcome", "failed");
    count(registry, "calls", Statistics::unknown, "outcome", "unknown");
    count(registry, "calls", Statistics::conflicts, "outcome", "conflict");
    count(registry, "calls", Statistics::expired, "outcome", "expired");
    count(registry, "reruns", Statistics::reruns);
    count(registry, "settled", Statistics::settledCommitted, "outcome", "committed");
    count(registry, "settled", Statistics::settledRolledBack, "outcome", "rolled-back");
    Gauge.builder(
            "txcache.failover.abandoned",
            coordinator,
            each -> (double) each.statistics().abandoned())
        .register(registry);
    Gauge.builder(
            "txcache.failover.unreachable",
            coordinator,
            each -> (double) each.statistics().unreachable())
        .register(registry);
  }

  private void count(
      MeterRegistry registry, String name, ToDoubleFunction<Statistics> count, String... tags) {
    FunctionCounter.builder(
            "txcache.failover." + name, coordinator, each -> count.applyAsDouble(each.statistics()))
        .tags(tags)
        .register(registry);
  }
}
