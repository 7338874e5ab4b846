package dev.txcache.spring.internal.cache;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.value.Codecs;
import dev.txcache.spring.internal.mapping.MethodTraits;
import dev.txcache.spring.internal.mapping.OrmAdapter;
import dev.txcache.spring.internal.security.CallerWatcher;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One call as the engine sees it: the method, run under the eyes of the {@link Libraries}. */
final class MissBody implements Body<Throwable>, OrmAdapter.Miss {
  private final CallSite site;
  private final CallDispatcher.Invocation invocation;
  private final Engine engine;
  private final Libraries libraries;

  /** What each mapper put into the key, or null if none put anything. */
  private final @Nullable Object @Nullable [] scopes;

  private @Nullable Explanation whyNotStored;
  private @Nullable List<Runnable> checks;
  private boolean isChecking;

  MissBody(
      CallSite site,
      CallDispatcher.Invocation invocation,
      Engine engine,
      Libraries libraries,
      @Nullable Object @Nullable [] scopes) {
    this.site = site;
    this.invocation = invocation;
    this.engine = engine;
    this.libraries = libraries;
    this.scopes = scopes;
  }

  @Override
  public @Nullable Object run() throws Throwable {
    if (!invocation.canRecompute()) {
      return invocation.run();
    }
    // The engine may run it again.
    whyNotStored = null;
    checks = null;
    CallerWatcher security = libraries.security();
    if (security != null) {
      security.beforeMiss();
    }
    return runWithin(0);
  }

  private @Nullable Object runWithin(int mapper) throws Throwable {
    return mapper == libraries.adapters().size()
        ? invocation.run()
        : libraries
            .adapters()
            .get(mapper)
            .isolate(this, scopes == null ? null : scopes[mapper], () -> runWithin(mapper + 1));
  }

  /** Code that only looks into a cache expects a copy, and has no method to fall back on. */
  @Override
  public boolean acceptsEntities() {
    return !invocation.canRecompute() || !libraries.hasOpenContext();
  }

  @Override
  public boolean mayReturnEntity() {
    return invocation.canRecompute() && method().mayReturnEntity();
  }

  @Override
  public void onRead() {
    // A check can run the application's code, which can read.
    if (checks != null && !isChecking) {
      isChecking = true;
      try {
        checks.forEach(Runnable::run);
      } finally {
        isChecking = false;
      }
    }
  }

  @Override
  public @Nullable Explanation whyNotStored() {
    return whyNotStored == null ? invocation.whyNotStored() : whyNotStored;
  }

  @Override
  public boolean allowsStoring(@Nullable Object result) {
    return invocation.allowsStoring(result);
  }

  @Override
  public boolean canRecompute() {
    return invocation.canRecompute();
  }

  @Override
  public long[] evictionTags() {
    return invocation.evictionTags();
  }

  @Override
  public MethodTraits method() {
    if (!site.traits.knowsResultType()) {
      site.traits.setResultType(invocation.resultType(), libraries::isEntity);
    }
    return site.traits;
  }

  @Override
  public Codecs codecs() {
    return engine.codecs();
  }

  @Override
  public @Nullable Object[] arguments() {
    return invocation.arguments();
  }

  @Override
  public @Nullable Object[] argumentsOutsideKey() {
    return invocation.argumentsOutsideKey();
  }

  @Override
  public void doNotStore(Explanation reason) {
    whyNotStored = reason;
  }

  @Override
  public void onEachRead(Runnable check) {
    checks = checks == null ? new ArrayList<>() : checks;
    checks.add(check);
  }
}
