package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import dev.txcache.ValueCodec;
import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.Callee;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Origin;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.value.Codec;
import dev.txcache.spring.internal.mapping.JacksonCodec;
import dev.txcache.spring.internal.mapping.Mapper;
import dev.txcache.spring.internal.mapping.ProjectionCodec;
import dev.txcache.spring.internal.source.Source;
import dev.txcache.spring.internal.source.Sources;
import java.lang.System.Logger.Level;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.core.ResolvableType;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Takes the application's cacheable calls and evictions to the engines. Thread-safe. */
public final class Calls {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  /** The code of a call, and the key by which Spring would evict its result. */
  interface Invocation extends Body<Throwable> {
    @Nullable Object springKey();

    /** Returns the method's arguments, if its key is made of something else. */
    default @Nullable Object[] argumentsOutsideKey() {
      return new Object[0];
    }

    /** Returns the type that the method is declared to return, if that is known. */
    default ResolvableType resultType() {
      return ResolvableType.NONE;
    }
  }

  private record Ready(Engine primary, Libraries libraries) {}

  private final ListableBeanFactory beans;
  private final Sources sources;
  private final Map<String, Duration> maxAges;
  private final String variant;

  /** Null until the context has made its singletons, as Spring too caches nothing until then. */
  private volatile @Nullable Ready ready;

  public Calls(
      ListableBeanFactory beans,
      Sources sources,
      Map<String, Duration> maxAges,
      List<String> profiles) {
    this.beans = beans;
    this.sources = sources;
    this.maxAges = maxAges;
    this.variant = profiles + " " + new TreeMap<>(maxAges);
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
    ready = new Ready(primary, libraries);
    return primary;
  }

  private static <T, D> Codec adapt(ValueCodec<T, D> codec) {
    return Codec.of(codec.type(), codec::encode, codec::decode);
  }

  /** Returns the shortest maximum age among the caches, or zero if none has one. */
  Duration maxAge(Set<String> caches) {
    return caches.stream()
        .filter(maxAges::containsKey)
        .map(maxAges::get)
        .min(Comparator.naturalOrder())
        .orElse(Duration.ZERO);
  }

  /**
   * Names a site for the shared tier. Nodes of one build still differ in their results if their
   * profiles do, and in what they may keep if any maximum age does, since those pass outwards.
   */
  Origin origin(Class<?> owner, String member) {
    return Origin.of(owner, member + " " + variant);
  }

  boolean hasSharedTier() {
    Ready now = ready;
    return now != null && now.primary.hasSharedTier();
  }

  Set<String> cachesWithMaxAge() {
    return maxAges.keySet();
  }

  @Nullable Object call(Site site, @Nullable Object[] arguments, Invocation invocation)
      throws Throwable {
    Ready now = ready;
    if (now == null) {
      return invocation.run();
    }
    Callee callee = site.callee(now.primary);
    String obstacle = SpringTransactions.obstacle(site, callee);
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
    return engine.call(
        callee,
        scopes == null ? arguments : new Object[] {arguments, scopes},
        new WatchedCall(site, invocation, engine, now.libraries, scopes));
  }

  /** Runs a call whose reads cannot be followed. */
  @Nullable Object refuse(Site site, String reason, Body<Throwable> body) throws Throwable {
    Callee callee = site.callee(requireNonNull(ready).primary);
    callee.explain(reason);
    ThreadState.current().spoil(reason);
    return callee.engine().bypass(callee, reason, body);
  }

  /** Publishes changes in each database that may have entries. It does not fail its caller. */
  void evict(long[] changes) {
    for (Source source : sources.all()) {
      Engine engine = source.engine();
      if (TransactionSynchronizationManager.isActualTransactionActive()
          && TransactionSynchronizationManager.isSynchronizationActive()
          && !engine.seesTransaction()) {
        TransactionSynchronizationManager.registerSynchronization(
            new TransactionSynchronization() {
              // Unlike afterCommit, this is called even if it is registered from within that.
              @Override
              public void afterCompletion(int status) {
                if (status != STATUS_ROLLED_BACK) {
                  publish(engine, changes);
                }
              }
            });
      } else {
        publish(engine, changes);
      }
    }
  }

  private static void publish(Engine engine, long[] changes) {
    try {
      engine.evict(changes);
    } catch (SQLException e) {
      LOG.log(Level.WARNING, "An eviction could not be published: {0}", e.getMessage());
    }
  }
}
