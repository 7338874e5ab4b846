package dev.txcache;

import dev.txcache.internal.session.KnownPools;
import dev.txcache.internal.session.Pool;
import dev.txcache.internal.wrapper.LazyConnection;
import java.lang.System.Logger.Level;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The driver's caches, one for each set of connection settings. Thread-safe.
 *
 * <p>A cache outlives its connections, since the application may hold its {@link TxCache} and
 * connect again. Its feed does not.
 */
final class DriverCaches {
  private static final System.Logger LOG = System.getLogger("dev.txcache");
  private static final int MAX_CACHES = 64;

  /** What to give pgjdbc. Nobody may modify the properties. */
  record Login(String url, Properties properties) {}

  private static final class SharedCache {
    final Pool pool;

    /** The feed logs in as the latest connection did, since passwords rotate. */
    volatile Login login;

    int connections;

    SharedCache(TxCacheOptions options, Login first) {
      login = first;
      pool = options.newPool(null, this::connectFeed);
    }

    private Connection connectFeed() throws SQLException {
      Login latest = login;
      return KnownPools.connectFeed(latest.url, (Properties) latest.properties.clone());
    }
  }

  /** The one that was connected to longest ago comes first. */
  private final Map<Properties, SharedCache> caches = new LinkedHashMap<>(16, 0.75f, true);

  private boolean hasWarned;

  /** Wraps a connection in the cache of its settings, or closes it if that fails. */
  Connection adopt(Connection physical, Properties settings, TxCacheOptions options, Login login)
      throws SQLException {
    List<SharedCache> dropped = new ArrayList<>();
    SharedCache shared;
    try {
      shared = acquire(settings, options, login, dropped);
    } catch (IllegalArgumentException e) {
      physical.close();
      throw new SQLException(e.getMessage(), "22023", e);
    }
    dropped.forEach(cache -> cache.pool.engine().close());

    AtomicBoolean isHeld = new AtomicBoolean(true);
    Runnable release =
        () -> {
          if (isHeld.getAndSet(false)) {
            release(shared);
          }
        };
    try {
      return LazyConnection.of(shared.pool.adopt(physical, release));
    } catch (SQLException | RuntimeException e) {
      release.run();
      throw e;
    }
  }

  /** Adds to the list the caches that the caller must close, which can take a while. */
  private synchronized SharedCache acquire(
      Properties settings, TxCacheOptions options, Login login, List<SharedCache> dropped) {
    SharedCache shared = caches.get(settings);
    if (shared == null) {
      shared = new SharedCache(options, login);
      if (makeRoom(dropped)) {
        caches.put(settings, shared);
      } else {
        // A closed cache passes everything through.
        dropped.add(shared);
        warnOnce();
      }
    }
    shared.login = login;
    shared.connections++;
    shared.pool.engine().feed().stopWhenUnused(false);
    return shared;
  }

  private boolean makeRoom(List<SharedCache> dropped) {
    for (Iterator<SharedCache> all = caches.values().iterator();
        caches.size() == MAX_CACHES && all.hasNext(); ) {
      SharedCache candidate = all.next();
      if (candidate.connections == 0) {
        all.remove();
        dropped.add(candidate);
      }
    }
    return caches.size() < MAX_CACHES;
  }

  private void warnOnce() {
    if (!hasWarned) {
      hasWarned = true;
      LOG.log(
          Level.WARNING,
          "The TxCache driver has connections open under {0} different URLs, users and properties."
              + " Those under any other are not cached. Use a TxCacheDataSource for each.",
          MAX_CACHES);
    }
  }

  private synchronized void release(SharedCache shared) {
    if (--shared.connections == 0) {
      shared.pool.engine().feed().stopWhenUnused(true);
    }
  }

  synchronized void close() {
    caches.values().forEach(shared -> shared.pool.engine().close());
    caches.clear();
  }
}
