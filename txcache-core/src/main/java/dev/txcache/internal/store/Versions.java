package dev.txcache.internal.store;

import dev.txcache.internal.log.ChangeLog;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The entries of one key, newest first, as an immutable list. */
public final class Versions {
  /** Older versions serve only transactions that are under way, or that accept stale results. */
  public static final int MAX_VERSIONS = 3;

  private final Entry entry;
  private final @Nullable Versions older;

  private Versions(Entry entry, @Nullable Versions older) {
    this.entry = entry;
    this.older = older;
  }

  public static Versions of(Entry entry) {
    return new Versions(entry, null);
  }

  public Entry newest() {
    return entry;
  }

  /** Returns the newest unexpired entry valid at a pin in the range, or null. Advances entries. */
  public @Nullable Entry find(ChangeLog log, long oldest, long newest, LongSupplier clock) {
    for (Versions version = this; version != null; version = version.older) {
      if (version.entry.validate(log, oldest, newest) && !version.entry.hasExpired(clock)) {
        return version.entry;
      }
    }
    return null;
  }

  /** Returns a list with the entry added, or this list if an open entry already covers its pins. */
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
    int index = 0;
    while (index < entries.size() && entries.get(index).through() > added.through()) {
      index++;
    }
    entries.add(index, added);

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
