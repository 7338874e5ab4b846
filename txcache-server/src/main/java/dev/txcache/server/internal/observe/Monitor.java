package dev.txcache.server.internal.observe;

import dev.txcache.server.internal.net.Pages;
import dev.txcache.server.internal.net.Traffic;
import dev.txcache.server.internal.store.Follower;
import dev.txcache.server.internal.store.Footprint;
import dev.txcache.server.internal.store.Store;
import dev.txcache.server.internal.store.Tally;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/** The server's metrics and health. Thread-safe. */
public final class Monitor implements Pages {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final List<Follower> databases = new CopyOnWriteArrayList<>();
  private final Traffic traffic;
  private final Tally tally;
  private volatile boolean isServing;

  public Monitor(long maxBytes, long maxBufferBytes, int maxConnections) {
    traffic = new Traffic(maxConnections);
    DistributionSummary valueSizes =
        DistributionSummary.builder("txcache.server.value.size")
            .description("Sizes of the values that were put")
            .baseUnit("bytes")
            .serviceLevelObjectives(
                IntStream.rangeClosed(6, 20).mapToDouble(bits -> 1 << bits).toArray())
            .register(registry);
    tally = new Tally(valueSizes::record);
    counter("hits", "Lookups that found a version", tally.hits::sum);
    tally.misses.forEach(
        (kind, count) ->
            counter("misses", "Lookups that found none", count::sum, "kind", label(kind)));
    counter(
        "other.era", "Lookups and puts for a database that is not followed", tally.ofOtherEra::sum);
    counter("evicted.keys", "Keys that were dropped for room", tally.evictedKeys::sum);
    counter(
        "stale.versions",
        "Versions that were dropped as too old for any reader",
        tally.staleVersions::sum);
    for (Traffic.Refusal reason : Traffic.Refusal.values()) {
      counter(
          "refusals",
          "Connections that the server closed",
          () -> traffic.refusals(reason),
          "reason",
          label(reason));
    }
    gauge("connections", "Open connections", traffic.connections::get);
    gauge("memory.max.bytes", "The bound on the memory of entries", () -> maxBytes);
    gauge("buffer.bytes", "Buffers of requests and replies", traffic.bufferBytes::sum);
    gauge("buffer.max.bytes", "The bound on buffers", () -> maxBufferBytes);
    new JvmMemoryMetrics().bindTo(registry);
  }

  public Tally tally() {
    return tally;
  }

  public Traffic traffic() {
    return traffic;
  }

  public void markServing() {
    isServing = true;
  }

  public void watch(Follower database) {
    databases.add(database);
    String name = database.name();
    for (Footprint.Part part : Footprint.Part.values()) {
      gauge(
          "memory.bytes",
          "Memory of entries",
          () -> of(database, held -> held.bytes(part)),
          "database",
          name,
          "part",
          label(part));
    }
    gauge("entries", "Versions held", () -> of(database, Footprint::versions), "database", name);
    gauge(
        "feed.lag.seconds",
        "Age of the newest pin that the server knows",
        () ->
            database.feed().lagNanos().stream()
                .mapToDouble(nanos -> (double) nanos / 1e9)
                .findAny()
                .orElse(Double.NaN),
        "database",
        name);
  }

  private static long of(Follower database, ToLongFunction<Footprint> figure) {
    Store store = database.store();
    return store == null ? 0 : figure.applyAsLong(store.footprint());
  }

  private void counter(String name, String meaning, LongSupplier count, String... labels) {
    // The registry holds its object weakly, so that must be one that lives on.
    FunctionCounter.builder("txcache.server." + name, this, monitor -> (double) count.getAsLong())
        .description(meaning)
        .tags(labels)
        .register(registry);
  }

  private void gauge(String name, String meaning, Supplier<Number> figure, String... labels) {
    Gauge.builder("txcache.server." + name, figure)
        .description(meaning)
        .tags(labels)
        .register(registry);
  }

  private static String label(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  @Override
  public String metrics() {
    return registry.scrape();
  }

  @Override
  public List<String> problems() {
    List<String> problems = new ArrayList<>(traffic.problems());
    if (!isServing) {
      problems.add("the server is starting");
    }
    for (Follower database : databases) {
      String problem = database.problem();
      if (problem != null) {
        problems.add(database.name() + ": " + problem);
      }
    }
    return problems;
  }
}
