package dev.txcache.failover.spring;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.RequestStatistics;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.function.ToDoubleFunction;

/** Publishes a coordinator's {@link RequestStatistics} to Micrometer. */
record FailoverMeters(Coordinator coordinator) implements MeterBinder {
  @Override
  public void bindTo(MeterRegistry registry) {
    count(registry, "calls", RequestStatistics::committed, "outcome", "committed");
    count(registry, "calls", RequestStatistics::replayed, "outcome", "replayed");
    count(registry, "calls", RequestStatistics::failed, "outcome", "failed");
    count(registry, "calls", RequestStatistics::unknown, "outcome", "unknown");
    count(registry, "calls", RequestStatistics::inProgress, "outcome", "in-progress");
    count(registry, "calls", RequestStatistics::conflicts, "outcome", "conflict");
    count(registry, "calls", RequestStatistics::expired, "outcome", "expired");
    count(registry, "reruns", RequestStatistics::reruns);
    count(registry, "settled", RequestStatistics::settledCommitted, "outcome", "committed");
    count(registry, "settled", RequestStatistics::settledRolledBack, "outcome", "rolled-back");
    gauge(registry, "abandoned", RequestStatistics::abandoned);
    gauge(registry, "unreachable", RequestStatistics::unreachable);
  }

  private void gauge(
      MeterRegistry registry, String name, ToDoubleFunction<RequestStatistics> value) {
    Gauge.builder(
            "txcache.failover." + name, coordinator, each -> value.applyAsDouble(each.statistics()))
        .register(registry);
  }

  private void count(
      MeterRegistry registry,
      String name,
      ToDoubleFunction<RequestStatistics> count,
      String... tags) {
    FunctionCounter.builder(
            "txcache.failover." + name, coordinator, each -> count.applyAsDouble(each.statistics()))
        .tags(tags)
        .register(registry);
  }
}
