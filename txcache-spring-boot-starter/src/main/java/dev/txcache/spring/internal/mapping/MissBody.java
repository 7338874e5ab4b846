package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.value.Codecs;
import dev.txcache.spring.internal.security.CallerWatcher;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;

/**
 * What the engine runs on a miss: the application's method, inside {@link OrmAdapter#isolate} of
 * each adapter, so that all it reads shows as SQL. One thread uses it, for one call.
 */
public final class MissBody implements Body<Throwable> {
  /** The application's code behind one call: an intercepted method, or a cache's loader. */
  public interface Invocation extends Body<Throwable> {
    @Nullable Object run(ThreadState thread) throws Throwable;

    @Override
    default @Nullable Object run() throws Throwable {
      return run(ThreadState.current());
    }

    default @Nullable Object[] arguments() {
      return new Object[0];
    }

    /** Returns true if a key expression or generator makes the key in place of the arguments. */
    default boolean hasCustomKey() {
      return false;
    }

    /** Returns the declared return type, or {@code NONE} if there is no method. */
    default ResolvableType resultType() {
      return ResolvableType.NONE;
    }
  }

  final Invocation invocation;
  final Codecs codecs;

  /** An adapter sets this to keep the result from being stored. Enclosing calls still can be. */
  @Nullable Explanation whyNotStored;

  private final MethodTraits traits;
  private final List<OrmAdapter> adapters;
  private final @Nullable CallerWatcher security;

  /** What each adapter added to the key, by its index, or null if none added anything. */
  private final @Nullable Object @Nullable [] keyParts;

  private @Nullable List<Runnable> readChecks;
  private boolean isChecking;

  public MissBody(
      Invocation invocation,
      MethodTraits traits,
      Codecs codecs,
      List<OrmAdapter> adapters,
      @Nullable Object @Nullable [] keyParts,
      @Nullable CallerWatcher security) {
    this.invocation = invocation;
    this.traits = traits;
    this.codecs = codecs;
    this.adapters = adapters;
    this.keyParts = keyParts;
    this.security = security;
  }

  @Override
  public @Nullable Object run() throws Throwable {
    ThreadState thread = ThreadState.current();
    if (!invocation.canRecompute()) {
      return invocation.run(thread);
    }
    // The engine may run a body more than once.
    whyNotStored = null;
    readChecks = null;
    if (security != null) {
      security.onMiss(thread);
    }
    return runInsideAdapters(0, thread);
  }

  private @Nullable Object runInsideAdapters(int from, ThreadState thread) throws Throwable {
    if (from == adapters.size()) {
      return invocation.run(thread);
    }
    Object keyPart = keyParts == null ? null : keyParts[from];
    return adapters
        .get(from)
        .isolate(this, keyPart, thread, () -> runInsideAdapters(from + 1, thread));
  }

  /** Code that only looks into a cache expects a copy, and has no method to run instead. */
  @Override
  public boolean acceptsEntities() {
    for (int i = 0; i < adapters.size() && invocation.canRecompute(); i++) {
      if (adapters.get(i).hasOpenContext()) {
        return false;
      }
    }
    return true;
  }

  @Override
  public boolean mayReturnEntity() {
    return invocation.canRecompute() && traits().mayReturnEntity();
  }

  MethodTraits traits() {
    if (!traits.knowsResultType()) {
      traits.setResultType(
          invocation.resultType(), type -> adapters.stream().anyMatch(each -> each.isEntity(type)));
    }
    return traits;
  }

  /** Adds a check that runs at each statement and each nested call of this run. */
  void addReadCheck(Runnable check) {
    readChecks = readChecks == null ? new ArrayList<>() : readChecks;
    readChecks.add(check);
  }

  @Override
  public void onRead() {
    // A check can run the application's code, whose reads must not start the checks again.
    if (readChecks != null && !isChecking) {
      isChecking = true;
      try {
        readChecks.forEach(Runnable::run);
      } finally {
        isChecking = false;
      }
    }
  }

  @Override
  public @Nullable Explanation whyNotStored() {
    return whyNotStored;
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
}
