package dev.txcache.internal.store;

import dev.txcache.internal.log.ChangeLog;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The entries of one key, newest first, as an immutable list. */
public final class Versions {
  /** Older ones serve only transactions that are under way, or that accept stale results. */
  public static final int MAX_VERSIONS = 3;

  private final Entry entry;
  private final @Nullable Versions older;

  Versions(Entry entry, @Nullable Versions older) {
    this.entry = entry;
    this.older = older;
  }

  public static Versions of(Entry only) {
    return new Versions(only, null);
  }

  public Entry newest() {
    return entry;
  }

  /** Returns the newest entry that is valid at any of these pins. */
  public @Nullable Entry find(ChangeLog log, long oldest, long newest, LongSupplier clock) {
    for (Versions version = this; version != null; version = version.older) {
      if (version.entry.overlaps(log, oldest, newest) && !version.entry.hasExpired(clock)) {
        return version.entry;
      }
    }
    return null;
  }

  /** Adds an entry, unless one that is there already covers its pins for good. */
  Versions with(Entry added) {
    List<Entry> entries = new ArrayList<>(MAX_VERSIONS + 1);
    for (Versions version = this; version != null; version = version.older) {
      Entry kept = version.entry;
      if (kept.expiresAtNanos() != Entry.NEVER && kept.through() >= added.from()) {
        continue;
      }
      if (kept.from() <= added.from() && kept.through() >= added.through() && !kept.isClosed()) {
        return this;
      }
      if (kept.from() < added.from() || kept.through() > added.through()) {
        entries.add(kept);
      }
    }
    int place = 0;
    while (place < entries.size() && entries.get(place).through() > added.through()) {
      place++;
    }
    entries.add(place, added);

    Versions result = null;
    for (int i = Math.min(entries.size(), MAX_VERSIONS) - 1; i > 0; i--) {
      result = new Versions(entries.get(i), result);
    }
    return new Versions(entries.get(0), result);
  }

  int bytes() {
    return 24 + entry.bytes() + (older == null ? 0 : older.bytes());
  }
}
