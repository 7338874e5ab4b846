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
import dev.txcache.spring.internal.mapping.Mapper;
import dev.txcache.spring.internal.mapping.ProjectionCodec;
import dev.txcache.spring.internal.source.Routes;
import dev.txcache.spring.internal.source.Sources;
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
public final class Calls {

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
  private final Sources sources;

  /** Null until the context has made its singletons, as Spring too caches nothing until then. */
  private volatile @Nullable Ready ready;

  public Calls(ListableBeanFactory beans, Sources sources) {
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

  @Nullable Object call(Site site, @Nullable Object[] arguments, Invocation invocation)
      throws Throwable {
    Ready now = ready;
    if (now == null) {
      return invocation.run();
    }
    CachedFunction callee = site.callee(now.primary);
    Explanation obstacle = SpringTransactions.obstacle(site, callee);
    if (obstacle != null) {
      site.runsWithoutFrame();
      return callee.engine().bypass(callee, obstacle, invocation);
    }
    List<Mapper> mappers = now.libraries.mappers();
    @Nullable Object[] scopes = null;
    for (int i = 0; i < mappers.size(); i++) {
      obstacle = mappers.get(i).obstacle();
      if (obstacle != null) {
        return refuse(site, obstacle, invocation);
      }
      Object scope = mappers.get(i).scope(site.traits);
      if (scope != null) {
        scopes = scopes == null ? new Object[mappers.size()] : scopes;
        scopes[i] = scope;
      }
    }
    Engine engine = callee.engine();
    @Nullable Object[] key = scopes == null ? arguments : new Object[] {arguments, scopes};
    Value hit = engine.quickHit(callee, key);
    if (hit != null) {
      return hit.get();
    }
    return Routes.isChoosing()
        ? engine.bypass(callee, Reason.CHOOSES_CONNECTION, invocation)
        : engine.callInFull(
            callee, key, new WatchedCall(site, invocation, engine, now.libraries, scopes));
  }

  /**
   * Returns what separates this caller from others without being declared: its connection's login,
   * and the mappers' tenants. Where there is no telling, it is like no other.
   */
  List<Object> caller() {
    Ready now = requireNonNull(ready);
    List<Mapper> mappers = now.libraries.mappers();
    List<Object> parts = new ArrayList<>();
    if (mappers.stream().noneMatch(Mapper::connectsByTenant)) {
      parts.add(login(now));
    }
    mappers.stream().map(Mapper::tenant).filter(Objects::nonNull).forEach(parts::add);
    return parts;
  }

  private static Object login(Ready now) {
    try {
      String login = now.pool.login(Routes.of(now.primaryBean));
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
    return Routes.isChoosing()
        || requireNonNull(ready).libraries.mappers().stream().anyMatch(Mapper::isResolving);
  }

  /** Runs a call whose reads cannot be followed. */
  @Nullable Object refuse(Site site, Explanation reason, Body<Throwable> body) throws Throwable {
    CachedFunction callee = site.callee(requireNonNull(ready).primary);
    callee.logOnce(reason);
    ThreadState.current().markUncacheable(reason);
    return callee.engine().bypass(callee, reason, body);
  }
}
