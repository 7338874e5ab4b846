package dev.txcache.internal.call;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.bytes.Output;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.share.Seal;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.store.Backlog;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.store.Miss;
import dev.txcache.internal.store.NearCache;
import dev.txcache.internal.tier.Builds;
import dev.txcache.internal.tier.Tier;
import dev.txcache.internal.tier.TierException;
import dev.txcache.internal.tier.TierSettings;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.ValueFormat;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Carries one engine's entries to the shared tier, and others' back. Thread-safe.
 *
 * <p>Nothing here can fail a call. Whatever goes wrong is counted with its reason, and is a miss.
 */
final class Sharing implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger("dev.txcache");
  private static final int MAX_NAMES = 16_384;
  private static final int MAX_QUEUED_ENTRIES = 4096;
  private static final int MAX_QUEUED_HEAP = 32 << 20;

  /** So many of the keys that this process uses most are kept valid in a store with no feed. */
  private static final int RENEWED_KEYS = 10_000;

  /** An entry of the tier's, which may yet turn out not to fit, and why to miss if so. */
  record Found(@Nullable Entry entry, Miss miss) {}

  private static final Found NOTHING = new Found(null, Miss.COMPULSORY);

  private final Engine engine;
  private final Tier tier;
  private final @Nullable String statedBuild;
  private final Set<ClassLoader> unreadable = ConcurrentHashMap.newKeySet();
  private final Builds builds = new Builds();
  private final Map<String, SharedName> names = new HashMap<>();
  private final ExecutorService encoder;
  private final ExecutorService renewer;
  private final Backlog queuedHeap;
  private volatile boolean started;

  // The feed's thread's own.
  private long renewedEra;
  private long renewedAtPin;

  Sharing(Engine engine, TierSettings settings, Surroundings around) {
    this.engine = engine;
    this.queuedHeap = new Backlog(around.budget(), MAX_QUEUED_HEAP);
    this.tier = around.tier().apply(settings);
    this.encoder = around.background().apply("txcache-share", MAX_QUEUED_ENTRIES);
    this.renewer = around.background().apply("txcache-renew", 1);
    this.statedBuild = settings.build();
    // Now, before a deployment can replace the files.
    String build = buildOf(Origin.of(Sharing.class, "").loader());
    if (build != null) {
      LOG.log(
          Level.INFO,
          "TxCache shares entries through {0} with the processes of build {1}",
          settings,
          build);
    }
  }

  void start() {
    if (!started) {
      synchronized (this) {
        if (!started) {
          tier.start();
          started = true;
        }
      }
    }
  }

  List<String> problems() {
    return tier.problems();
  }

  /** Two functions of one origin may differ in what they have captured, so neither is shared. */
  synchronized SharedName name(Origin origin, long maxAgeNanos) {
    String build = buildOf(origin.loader());
    SharedName name =
        new SharedName(
            Seal.digest(
                new Output()
                    .text(String.valueOf(build))
                    .text(origin.identity())
                    .varint(maxAgeNanos)
                    .toArray()),
            new ValueFormat(
                engine.codecs, origin.loader(), Version.MAX_BYTES, engine.cache.maxEntryBytes()));
    SharedName twin = names.get(origin.identity());
    if (build == null) {
      name.obstacle = "is of an unknown build; set txcache.shared.build";
    } else if (twin != null) {
      name.obstacle =
          "has the same name as another function of its class; make each once, under a name of its own";
      twin.obstacle = name.obstacle;
    } else if (names.size() == MAX_NAMES) {
      name.obstacle = "is one of more than " + MAX_NAMES + " functions";
    } else {
      names.put(origin.identity(), name);
    }
    return name;
  }

  private @Nullable String buildOf(ClassLoader loader) {
    try {
      return statedBuild != null || unreadable.contains(loader) ? statedBuild : builds.of(loader);
    } catch (IOException e) {
      unreadable.add(loader);
      LOG.log(
          Level.WARNING,
          "TxCache cannot tell which build this is, so set txcache.shared.build: {0}",
          e.toString());
      return null;
    }
  }

  /** Returns whether a call that has missed in the near cache should ask the tier. */
  boolean serves(CachedFunction callee) {
    SharedName name = requireNonNull(callee.sharedName);
    String obstacle = name.obstacle;
    if (obstacle != null) {
      explain(callee, obstacle);
    }
    return obstacle == null && name.isWorthAsking() && !callee.isKnownUncacheable();
  }

  Found fetch(CachedFunction callee, Era era, Key key, long oldest, long newest) {
    start();
    SharedName name = requireNonNull(callee.sharedName);
    try {
      Seal seal = name.seal(era, key);
      Tier.Answer answer = tier.lookUp(era, seal.key(), oldest, newest);
      byte[] version = answer.version();
      // Another process may have seen a newer pin, and a poll is cheaper than the call.
      return new Found(
          version != null && engine.feed().reaches(era, Version.from(version))
              ? seal.open(version, name.format)
              : null,
          answer.miss());
    } catch (TierException e) {
      count(callee, e.reason());
    } catch (UnfitException | RuntimeException e) {
      explain(callee, "found an entry that it cannot read: " + e.getMessage());
    }
    return NOTHING;
  }

  /** Sends an entry in the background, or drops it if too many wait. */
  void offer(CachedFunction callee, Era era, Key key, Entry entry) {
    if (requireNonNull(callee.sharedName).obstacle != null) {
      return;
    }
    start();
    int heap = NearCache.bytesOf(key, entry);
    if (!queuedHeap.tryAcquire(heap)) {
      count(callee, TierException.BACKLOG);
      return;
    }
    try {
      encoder.execute(
          () -> {
            queuedHeap.release(heap);
            send(callee, era, key, entry);
          });
    } catch (RejectedExecutionException e) {
      queuedHeap.release(heap);
      count(callee, TierException.BACKLOG);
    }
  }

  private void send(CachedFunction callee, Era era, Key key, Entry entry) {
    SharedName name = requireNonNull(callee.sharedName);
    try {
      Seal seal = name.seal(era, key);
      byte[] version = seal.close(entry, name.format);
      name.wasFit(true);
      tier.put(era, seal.key(), version);
    } catch (TierException e) {
      count(callee, e.reason());
    } catch (UnfitException e) {
      name.wasFit(false);
      explain(callee, "has a result that is unfit to share: " + e.getMessage());
    }
  }

  /**
   * Keeps the tier's copies of hot entries within the feed's history, since a process that hits in
   * its near cache never reads them. Runs on the feed's thread.
   */
  void upkeep(Era era) {
    if (tier.followsFeed() || (era.id() == renewedEra && era.common().agingPin() <= renewedAtPin)) {
      return;
    }
    renewedEra = era.id();
    renewedAtPin = era.head().pin();
    try {
      renewer.execute(() -> engine.cache.hottest(RENEWED_KEYS).forEach(key -> renew(era, key)));
    } catch (RejectedExecutionException e) {
      // A round that has not begun yet will do as well.
    }
  }

  private void renew(Era era, Key key) {
    SharedName name = requireNonNull(((CachedFunction) key.owner()).sharedName);
    try {
      if (key.era() == era.id()
          && name.obstacle == null
          && name.isWorthAsking()
          && !renewer.isShutdown()) {
        tier.renew(era, name.seal(era, key).key());
      }
    } catch (TierException e) {
      // Health shows a node that is down, and its entries become misses.
    }
  }

  private static void count(CachedFunction callee, String reason) {
    callee.counters.count(callee.counters.unshared, reason);
  }

  private static void explain(CachedFunction callee, String reason) {
    count(callee, reason);
    if (requireNonNull(callee.sharedName).needsExplaining()) {
      LOG.log(
          Level.INFO,
          "A call of {0} was not shared, because it {1}",
          callee.counters.function(),
          reason);
    }
  }

  @Override
  public void close() {
    encoder.shutdownNow();
    renewer.shutdownNow();
    queuedHeap.close();
    tier.close();
  }
}
