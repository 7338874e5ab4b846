package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import dev.txcache.ValueCodec;
import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.session.Pool;
import dev.txcache.internal.value.Codec;
import dev.txcache.internal.value.Value;
import dev.txcache.spring.internal.mapping.JacksonCodec;
import dev.txcache.spring.internal.mapping.OrmAdapter;
import dev.txcache.spring.internal.mapping.ProjectionCodec;
import dev.txcache.spring.internal.source.DataSourceRegistry;
import dev.txcache.spring.internal.source.DataSourceRoutes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.core.ResolvableType;

/** Takes the application's cacheable calls to the engines. Thread-safe. */
public final class CallDispatcher {

  /** The code of a call. */
  interface Invocation extends Body<Throwable> {
    default @Nullable Object[] arguments() {
      return new Object[0];
    }

    /** Returns the method's arguments, if its key is made of something else. */
    default @Nullable Object[] argumentsOutsideKey() {
      return new Object[0];
    }

    /** Returns the type that the method is declared to return, if that is known. */
    default ResolvableType resultType() {
      return ResolvableType.NONE;
    }
  }

  private record Ready(Engine primary, Pool pool, DataSource primaryBean, Libraries libraries) {}

  private final ListableBeanFactory beans;
  private final DataSourceRegistry sources;

  /** Null until the context has made its singletons, as Spring too caches nothing until then. */
  private volatile @Nullable Ready ready;

  public CallDispatcher(ListableBeanFactory beans, DataSourceRegistry sources) {
    this.beans = beans;
    this.sources = sources;
  }

  /** Returns the primary engine, once calls can be cached. */
  Engine start() {
    List<Codec> codecs = new ArrayList<>();
    beans
        .getBeanProvider(ValueCodec.class)
        .orderedStream()
        .forEach(codec -> codecs.add(adapt((ValueCodec<?, ?>) codec)));
    codecs.add(new ProjectionCodec());
    codecs.addAll(JacksonCodec.in(beans));
    Engine primary = sources.primary().engine();
    Libraries libraries = Libraries.in(beans);
    sources.forEach(
        source -> {
          codecs.forEach(source.engine().codecs()::add);
          libraries.register(source.engine());
        });
    ready = new Ready(primary, sources.primary().pool(), sources.primaryBean(), libraries);
    return primary;
  }

  private static <T, D> Codec adapt(ValueCodec<T, D> codec) {
    return Codec.of(codec.type(), codec::encode, codec::decode);
  }

  @Nullable Object call(CallSite site, @Nullable Object[] arguments, Invocation invocation)
      throws Throwable {
    Ready now = ready;
    if (now == null) {
      return invocation.run();
    }
    CachedFunction function = site.function(now.primary);
    Explanation obstacle = SpringTransactions.obstacle(site, function);
    if (obstacle != null) {
      site.onRunWithoutFrame();
      return function.engine().bypass(function, obstacle, invocation);
    }
    List<OrmAdapter> adapters = now.libraries.adapters();
    @Nullable Object[] scopes = null;
    for (int i = 0; i < adapters.size(); i++) {
      obstacle = adapters.get(i).whyNotCached();
      if (obstacle != null) {
        return refuse(site, obstacle, invocation);
      }
      Object scope = adapters.get(i).scope(site.traits);
      if (scope != null) {
        scopes = scopes == null ? new Object[adapters.size()] : scopes;
        scopes[i] = scope;
      }
    }
    Engine engine = function.engine();
    @Nullable Object[] key = scopes == null ? arguments : new Object[] {arguments, scopes};
    Value hit = engine.quickHit(function, key);
    if (hit != null) {
      return hit.get();
    }
    return DataSourceRoutes.isChoosingConnection()
        ? engine.bypass(function, Reason.CHOOSES_CONNECTION, invocation)
        : engine.callInFull(
            function, key, new MissBody(site, invocation, engine, now.libraries, scopes));
  }

  /**
   * Returns what separates this caller from others without being declared: its connection's login,
   * and the mappers' tenants. Where there is no telling, it is like no other.
   */
  List<Object> caller() {
    Ready now = requireNonNull(ready);
    List<OrmAdapter> adapters = now.libraries.adapters();
    List<Object> parts = new ArrayList<>();
    if (adapters.stream().noneMatch(OrmAdapter::connectsByTenant)) {
      parts.add(login(now));
    }
    adapters.stream().map(OrmAdapter::tenant).filter(Objects::nonNull).forEach(parts::add);
    return parts;
  }

  private static Object login(Ready now) {
    try {
      String login = now.pool.login(DataSourceRoutes.of(now.primaryBean));
      return login == null ? UUID.randomUUID() : login;
    } catch (SQLException e) {
      return UUID.randomUUID();
    } catch (RuntimeException e) {
      // As from a router, for a caller that has no tenant.
      return e.getClass().getName();
    }
  }

  /** Returns whether the running code was called to say who the caller is. */
  boolean isLearningCaller() {
    return DataSourceRoutes.isChoosingConnection()
        || requireNonNull(ready).libraries.adapters().stream().anyMatch(OrmAdapter::isResolving);
  }

  /** Runs a call whose reads cannot be followed. */
  @Nullable Object refuse(CallSite site, Explanation reason, Body<Throwable> body)
      throws Throwable {
    CachedFunction function = site.function(requireNonNull(ready).primary);
    function.logOnce(reason);
    ThreadState.current().markUncacheable(reason);
    return function.engine().bypass(function, reason, body);
  }
}
