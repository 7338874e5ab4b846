package dev.txcache.spring.internal.observe;

import dev.txcache.internal.feed.Feed;
import dev.txcache.spring.internal.source.DataSourceRegistry;
import dev.txcache.spring.internal.source.DataSourceRegistry.WrappedDataSource;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The state of one data source's feed and shared tier. */
public record FeedReport(
    String source,
    @Nullable String problem,
    @Nullable Long lagMillis,
    long pinAgeMillis,
    List<String> sharedTierProblems) {

  /** Reports on the primary data source, and on any other that a cacheable method has used. */
  static List<FeedReport> of(DataSourceRegistry sources) {
    WrappedDataSource primary = sources.primary();
    return sources.all().stream()
        .filter(source -> source.equals(primary) || !source.engine().counters().isEmpty())
        .map(FeedReport::of)
        .toList();
  }

  private static FeedReport of(WrappedDataSource source) {
    Feed feed = source.engine().feed();
    OptionalLong lag = feed.lagNanos();
    return new FeedReport(
        source.name(),
        feed.problem(),
        lag.isPresent() ? TimeUnit.NANOSECONDS.toMillis(lag.getAsLong()) : null,
        TimeUnit.NANOSECONDS.toMillis(feed.pinAgeNanos()),
        source.engine().sharedProblems());
  }
}
