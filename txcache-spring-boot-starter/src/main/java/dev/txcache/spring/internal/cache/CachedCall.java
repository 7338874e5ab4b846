package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.reason.Reason;
import dev.txcache.spring.internal.cache.NamedCache.Address;
import dev.txcache.spring.internal.mapping.MissBody;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.cache.Cache;
import org.springframework.cache.Cache.ValueWrapper;
import org.springframework.cache.interceptor.SimpleKeyGenerator;
import org.springframework.cache.support.SimpleValueWrapper;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.ResolvableType;
import org.springframework.dao.DataAccessException;
import org.springframework.transaction.TransactionException;
import org.springframework.util.ClassUtils;
import org.springframework.util.ObjectUtils;

/**
 * One call of a {@code @Cacheable} method on TxCache's caches.
 *
 * <p>A value that was put answers it only if the method reads no table for that key. Only a run can
 * show that, so the method may run once more before the value is served.
 */
final class CachedCall implements MissBody.Invocation {
  private static final Object[] NO_ARGUMENTS = {};

  /** Sets the run that tests a put apart from an older result, which must not hide the put. */
  private enum KeyMarker {
    AFTER_PUT
  }

  /** Where a call's result lies. */
  static final class Plan {
    final CallSite site;
    final List<Address> addresses;

    /** Names the bean and the caches, where the site alone does not. */
    final @Nullable String prefix;

    /** Its only cache, if nothing but a put there or a second data source can add to the key. */
    private final @Nullable CacheState plainCache;

    Plan(CallSite site, List<Address> addresses, @Nullable String prefix) {
      this.site = site;
      this.addresses = addresses;
      this.prefix = prefix;
      boolean isPlain =
          addresses.size() == 1
              && addresses.get(0).key() == null
              && prefix == null
              && !site.hasMaxAge();
      this.plainCache = isPlain ? addresses.get(0).cache().state : null;
    }

    boolean addsNothingToKey() {
      return plainCache != null && !plainCache.mayServePuts() && !site.readsSeveralSources();
    }
  }

  /** A call's {@code key} and {@code unless}, as Spring evaluates them. */
  interface Expressions {
    Object key();

    boolean allowsStoring(@Nullable Object value);

    boolean hasCustomKey();
  }

  private final CachingContext caching;
  private final Plan plan;
  private final MethodInvocation call;

  /** Null if its key is its arguments. */
  private final @Nullable Expressions expressions;

  private CallSite site;
  private boolean isServedPut;

  CachedCall(
      CachingContext caching, Plan plan, MethodInvocation call, @Nullable Expressions expressions) {
    this.caching = caching;
    this.plan = plan;
    this.call = call;
    this.expressions = expressions;
    this.site = plan.site;
  }

  static @Nullable Object[] prepend(@Nullable Object first, @Nullable Object[] rest) {
    @Nullable Object[] all = new Object[rest.length + 1];
    all[0] = first;
    System.arraycopy(rest, 0, all, 1, rest.length);
    return all;
  }

  /** Returns a key that misses. Unlike a bypass, that keeps the call in its snapshot. */
  static @Nullable Object[] keyThatMisses(@Nullable Object[] key) {
    return prepend(UUID.randomUUID(), key);
  }

  /** Feign's clients pass null for no arguments. */
  static @Nullable Object[] argumentsOf(MethodInvocation call) {
    @Nullable Object[] arguments = call.getArguments();
    return arguments == null ? NO_ARGUMENTS : arguments;
  }

  /** Returns the result, from a cache or from the method. */
  @Nullable Object result(CallDispatcher dispatcher) throws Throwable {
    @Nullable Object[] key =
        expressions == null ? argumentsOf(call) : new Object[] {expressions.key()};
    return plan.addsNothingToKey()
        ? dispatcher.call(site, key, this)
        : putOrResult(dispatcher, key);
  }

  private @Nullable Object putOrResult(CallDispatcher dispatcher, @Nullable Object[] ownKey)
      throws Throwable {
    @Nullable Object[] key = ownKey;
    for (Address address : plan.addresses) {
      if (address.key() != null) {
        key = prepend(address.key(), key);
      }
      if (site.hasMaxAge()
          && caching.writes.hasUncommitted()
          && address.cache().isEvictedInTransaction(keyIn(address))) {
        key = keyThatMisses(key);
      }
      CacheState cache = address.cache().state;
      PutValue put = cache.mayServePuts() ? localPut(address) : null;
      if (put != null) {
        ValueWrapper known =
            put.servedTo == plan.site ? serve(address, put, ThreadState.current()) : null;
        if (known != null) {
          return known.get();
        }
        if (site.hasMaxAge() && (cache.hasRunWithoutTable || caching.lookups.hasSharedTier())) {
          key = prepend(KeyMarker.AFTER_PUT, key);
        }
      }
    }
    if (plan.prefix != null) {
      key = prepend(plan.prefix, key);
    }
    if (site.readsSeveralSources()) {
      site = caching.siteForKey(site, key);
    }
    return dispatcher.call(site, key, this);
  }

  @Override
  public @Nullable Object run(ThreadState thread) throws Throwable {
    isServedPut = false;
    long readsBefore = thread.reads();
    Object result;
    try {
      // A call can be run again, and a proxy's invocation remembers how far it has been.
      result = (call instanceof ProxyMethodInvocation own ? own.invocableClone() : call).proceed();
    } catch (Exception e) {
      ValueWrapper put =
          onRun(readsBefore, thread) || isDatabaseError(e) ? null : findPut(true, thread);
      if (put == null) {
        throw e;
      }
      return put.get();
    }
    ValueWrapper put =
        onRun(readsBefore, thread)
            ? null
            : findPut(ObjectUtils.unwrapOptional(result) == null, thread);
    return put == null ? result : put.get();
  }

  /** A persistence context can answer for a table without SQL. */
  private boolean onRun(long readsBefore, ThreadState thread) {
    boolean hasRead = thread.reads() != readsBefore;
    site.onRun(hasRead, thread);
    boolean readsTable = hasRead || site.traits.mayReturnEntity();
    plan.addresses.forEach(address -> address.cache().state.onRun(readsTable));
    return readsTable;
  }

  private static boolean isDatabaseError(Exception e) {
    return e instanceof DataAccessException
        || e instanceof TransactionException
        || NestedExceptionUtils.getMostSpecificCause(e) instanceof SQLException;
  }

  /** The shared tier is asked only where its answer is needed or can be kept. */
  private @Nullable ValueWrapper findPut(boolean hasNoResult, ThreadState thread) {
    for (Address address : plan.addresses) {
      if (address.cache().state.isTableBacked) {
        continue;
      }
      PutValue put = localPut(address);
      ValueWrapper found = null;
      if (put != null) {
        // Outside a frame, nothing keeps a mapper from answering without SQL.
        put.servedTo = thread.isInFrame() ? plan.site : put.servedTo;
        found = serve(address, put, thread);
      } else if (address.decorator() == null && (hasNoResult || site.hasMaxAge())) {
        found =
            asResult(
                caching.lookups.sharedPut(address.cache(), keyIn(address), any -> true, thread));
      }
      if (found != null) {
        isServedPut = put != null;
        return found;
      }
    }
    return null;
  }

  private @Nullable PutValue localPut(Address address) {
    PutValue put = address.cache().findPut(keyIn(address));
    return put == null || put.holdsEntity() ? null : put;
  }

  private @Nullable ValueWrapper serve(Address address, PutValue put, ThreadState thread) {
    thread.markUncacheable(Reason.FILLED_BY_HAND);
    // A decorator may have changed the value as well as the key.
    Cache decorator = address.decorator();
    return asResult(decorator == null ? new SimpleValueWrapper(put.value()) : decorator.get(key()));
  }

  /** Returns null for a value that the method could not return, such as another method's. */
  private @Nullable ValueWrapper asResult(@Nullable ValueWrapper put) {
    if (put == null) {
      return null;
    }
    Object value = put.get();
    Class<?> type = call.getMethod().getReturnType();
    if (type == Optional.class && !(value instanceof Optional)) {
      return new SimpleValueWrapper(Optional.ofNullable(value));
    }
    return ClassUtils.isAssignableValue(type, value) ? put : null;
  }

  private Object key() {
    return expressions == null
        ? SimpleKeyGenerator.generateKey(argumentsOf(call))
        : expressions.key();
  }

  private Object keyIn(Address address) {
    Object decorated = address.key();
    return decorated == null ? key() : decorated;
  }

  @Override
  public long[] evictionTags() {
    TagSet tags = new TagSet();
    for (Address address : plan.addresses) {
      tags.addAll(caching.evictionKey(keyIn(address)).resultTags(address.cache().state.name));
    }
    return tags.toArray();
  }

  @Override
  public boolean allowsStoring(@Nullable Object result) {
    return !isServedPut
        && (expressions == null || expressions.allowsStoring(ObjectUtils.unwrapOptional(result)));
  }

  @Override
  public @Nullable Object[] arguments() {
    return argumentsOf(call);
  }

  @Override
  public boolean hasCustomKey() {
    return expressions != null && expressions.hasCustomKey();
  }

  @Override
  public ResolvableType resultType() {
    return ResolvableType.forMethodReturnType(
        call.getMethod(), requireNonNull(call.getThis()).getClass());
  }
}
