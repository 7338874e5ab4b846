package dev.txcache.internal.call;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.store.Versions;
import dev.txcache.internal.value.ArgumentEncoder;
import dev.txcache.internal.value.UnfitException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The two keys of one call: the common one, and the caller's own, which adds the caller's identity.
 *
 * <p>A result is stored under the caller's key if it has read that identity, and otherwise under
 * the common one. So what is found under either is right for this caller, and the choice of where
 * to look can cost only a hit.
 */
final class CallKeys {
  /** No argument's encoding begins with this byte. */
  private static final byte IDENTITY = (byte) 0xFF;

  private final CachedFunction function;
  private final Key common;
  private @Nullable Key callers;

  CallKeys(CachedFunction function, Key common) {
    this.function = function;
    this.common = common;
  }

  /** The identity is not asked for until the function has read it, since asking may run SQL. */
  Key toLookUp(ThreadState thread) {
    if (!function.readsCaller) {
      return common;
    }
    Versions versions = function.engine.cache.get(common);
    if (versions != null
        && !versions.newest().isClosed()
        && !versions.newest().hasExpired(function.engine.clock)) {
      return common;
    }
    if (callers == null) {
      identify(thread);
    }
    return callers == null ? common : callers;
  }

  Key toStoreUnder(boolean hasReadCaller) {
    return hasReadCaller ? requireNonNull(callers) : common;
  }

  boolean isCommon(Key key) {
    return key.equals(common);
  }

  /** Makes the caller's key. Returns why that fails, or why it differs from last time. */
  @Nullable Explanation identify(ThreadState thread) {
    Supplier<@Nullable Object> supplier = function.engine.callerIdentity;
    if (supplier == null) {
      return Reason.NO_CALLER.with("nothing tells callers apart");
    }
    byte[] identity;
    Frame running = thread.frame;
    thread.frame = null;
    try {
      identity = ArgumentEncoder.encode(Map.of(), new Object[] {supplier.get()});
    } catch (UnfitException e) {
      return Reason.NO_CALLER.with(e.getMessage());
    } catch (RuntimeException e) {
      return Reason.NO_CALLER.with(e.getClass().getName());
    } finally {
      thread.frame = running;
    }
    byte[] arguments =
        ByteBuffer.allocate(1 + identity.length + common.arguments().length)
            .put(IDENTITY)
            .put(identity)
            .put(common.arguments())
            .array();
    if (callers == null) {
      callers = new Key(common.era(), common.scope(), function, arguments);
    }
    return Arrays.equals(callers.arguments(), arguments) ? null : Reason.CHANGES_CALLER;
  }
}
