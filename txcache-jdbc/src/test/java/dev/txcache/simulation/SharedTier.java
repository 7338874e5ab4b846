package dev.txcache.simulation;

import static java.util.stream.Collectors.toMap;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.log.Changes;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Tier;
import dev.txcache.internal.share.TierException;
import dev.txcache.internal.share.VersionList;
import dev.txcache.internal.source.PinSource;
import dev.txcache.internal.store.Miss;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A cache server's logic, over a feed of its own, behind a link that loses, delays, repeats and
 * reorders.
 */
final class SharedTier implements Tier {
  private static final long SUBSCRIBER = -1;

  private final World world;
  private final Map<SharedKey, byte[][]> held = new HashMap<>();
  private Map<SharedKey, byte[][]> saved = Map.of();
  private long era;
  private ChangeLog log = new ChangeLog(256, 0);

  SharedTier(World world) {
    this.world = world;
  }

  void follow() {
    PinSource.Poll poll = world.extension.poll(SUBSCRIBER, era, log.head(), 0);
    if (poll.era() != era) {
      era = poll.era();
      log = new ChangeLog(256, poll.pin());
      held.clear();
      saved = Map.of();
    }
    log.apply(
        poll.changes().through() == poll.changes().from()
            ? new Changes(poll.pin(), poll.pin(), new long[0])
            : poll.changes());
  }

  void save() {
    saved = copyOf(held);
  }

  /** Comes back with what it had at its last save, however long ago. */
  void restart() {
    held.clear();
    held.putAll(copyOf(saved));
  }

  private static Map<SharedKey, byte[][]> copyOf(Map<SharedKey, byte[][]> entries) {
    return entries.entrySet().stream()
        .collect(
            toMap(
                Map.Entry::getKey,
                entry -> Stream.of(entry.getValue()).map(byte[]::clone).toArray(byte[][]::new)));
  }

  @Override
  public Answer lookUp(Era asker, SharedKey key, long oldest, long newest) throws TierException {
    world.meanwhile();
    if (asker.id() != era || world.oneIn(30)) {
      throw new TierException(Reason.TIER_DOWN);
    }
    byte[] found = VersionList.find(held.getOrDefault(key, VersionList.EMPTY), log, oldest, newest);
    Answer answer = new Answer(found == null ? null : found.clone(), Miss.STALENESS);
    world.meanwhile();
    return answer;
  }

  @Override
  public void put(Era putter, SharedKey key, byte[] version) {
    for (int copies = world.random.nextInt(3); copies > 0; copies--) {
      world.later(
          () -> {
            if (putter.id() == era) {
              held.put(
                  key,
                  VersionList.with(
                      held.getOrDefault(key, VersionList.EMPTY), version.clone(), log));
            }
          });
    }
  }

  @Override
  public boolean followsFeed() {
    return true;
  }

  @Override
  public void renew(Era of, SharedKey key) {}

  @Override
  public List<String> problems() {
    return List.of();
  }

  @Override
  public void start() {}

  @Override
  public void close() {}
}
