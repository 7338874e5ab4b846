package dev.txcache.spring.internal.observe;

import dev.txcache.internal.call.Counters;
import dev.txcache.internal.session.JdbcSource;
import dev.txcache.spring.internal.cache.CacheSelection;
import dev.txcache.spring.internal.source.DataSourceRegistry;
import dev.txcache.spring.internal.source.DataSourceRegistry.WrappedDataSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.Resource;

/** {@code /actuator/txcache}, and the page over it at {@code /actuator/txcache/page}. */
@WebEndpoint(id = "txcache")
public class TxCacheEndpoint {
  public record Overview(List<FeedReport> feeds, List<MethodReport> methods) {}

  private final DataSourceRegistry sources;
  private final CacheSelection selection;

  public TxCacheEndpoint(DataSourceRegistry sources, CacheSelection selection) {
    this.sources = sources;
    this.selection = selection;
  }

  @ReadOperation
  public Overview overview() {
    List<MethodReport> methods = new ArrayList<>();
    for (WrappedDataSource source : sources.all()) {
      Collection<Counters> all = source.engine().counters();
      JdbcSource.TagNames names = namesOf(source, all);
      all.forEach(counters -> methods.add(MethodReport.of(counters, names)));
    }
    methods.sort(Comparator.comparing(MethodReport::method));
    Set<String> called = methods.stream().map(MethodReport::method).collect(Collectors.toSet());
    selection.declared().stream()
        .filter(each -> !called.contains(each.method()))
        .sorted(Comparator.comparing(CacheSelection.Declared::method))
        .map(MethodReport::idle)
        .forEach(methods::add);
    return new Overview(FeedReport.of(sources), methods);
  }

  @ReadOperation(produces = "text/html;charset=UTF-8")
  public @Nullable Resource view(@Selector String name) {
    return name.equals("page") ? new ClassPathResource("page.html", TxCacheEndpoint.class) : null;
  }

  /** Looks up the names of tables and columns. While the database is down, numbers stand in. */
  private static JdbcSource.TagNames namesOf(WrappedDataSource source, Collection<Counters> all) {
    Set<Long> tags =
        all.stream()
            .flatMap(each -> each.dependencies().keySet().stream())
            .collect(Collectors.toSet());
    boolean isUp = source.engine().feed().problem() == null;
    return source.pool().source().namesOf(tags, isUp ? source.dataSource()::getConnection : null);
  }
}
