package dev.txcache.internal.share;

import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.store.Miss;
import dev.txcache.internal.store.Versions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operates on one key's {@link Version}s: an array, newest first, that is never modified. */
public final class VersionList {
  public static final byte[][] EMPTY = {};

  private VersionList() {}

  /**
   * Returns the newest version that may be valid at a pin in the range, or null. The client's log
   * can be ahead of this one, so an open version counts as still valid, and the client checks it.
   */
  public static byte @Nullable [] find(byte[][] versions, ChangeLog log, long oldest, long newest) {
    for (byte[] version : versions) {
      if (validate(version, log, oldest, newest)) {
        return version;
      }
    }
    return null;
  }

  /** Advances the version, and returns whether it may be valid at a pin in the range. */
  private static boolean validate(byte[] version, ChangeLog log, long oldest, long newest) {
    if (Version.from(version) > newest) {
      return false;
    }
    Version.advance(version, log);
    return !Version.isClosed(version) || Version.through(version) >= oldest;
  }

  /** Returns why {@link #find} found nothing in a non-empty array. */
  public static Miss missAmong(byte[][] versions, long newest) {
    return Version.from(versions[0]) > newest ? Miss.CONSISTENCY : Miss.STALENESS;
  }

  /** Returns an array in which the version replaces those it overlaps, which may have expired. */
  public static byte[][] with(byte[][] versions, byte[] added, ChangeLog log) {
    Version.advance(added, log);
    if (versions.length == 0) {
      return new byte[][] {added};
    }
    List<byte[]> kept = new ArrayList<>();
    for (byte[] version : versions) {
      Version.advance(version, log);
      if (Version.through(version) < Version.from(added)
          || Version.from(version) > Version.through(added)) {
        kept.add(version);
      }
    }
    kept.add(added);
    return kept.stream()
        .sorted(Comparator.comparingLong(Version::from).reversed())
        .limit(Versions.MAX_VERSIONS)
        .toArray(byte[][]::new);
  }

  /** Advances each version, and returns those that a reader at the pin or later could use. */
  public static byte[][] usableSince(byte[][] versions, ChangeLog log, long pin) {
    byte[][] kept = new byte[versions.length][];
    int count = 0;
    for (byte[] version : versions) {
      if (validate(version, log, pin, Long.MAX_VALUE)) {
        kept[count++] = version;
      }
    }
    return count == versions.length ? versions : Arrays.copyOf(kept, count);
  }
}
