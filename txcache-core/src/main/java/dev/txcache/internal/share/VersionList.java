package dev.txcache.internal.share;

import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.store.Miss;
import dev.txcache.internal.store.Versions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The {@link Version}s of one key, as an array with the newest first that nobody modifies. */
public final class VersionList {
  public static final byte[][] EMPTY = {};

  private VersionList() {}

  /**
   * Returns the newest version that may be valid at any of these pins. The asker's log can be ahead
   * of this one, so a version that has not closed counts as lasting, and the asker decides.
   */
  public static byte @Nullable [] find(byte[][] versions, ChangeLog log, long oldest, long newest) {
    for (byte[] version : versions) {
      if (mayOverlap(version, log, oldest, newest)) {
        return version;
      }
    }
    return null;
  }

  private static boolean mayOverlap(byte[] version, ChangeLog log, long oldest, long newest) {
    if (Version.from(version) > newest) {
      return false;
    }
    Version.advance(version, log);
    return !Version.isClosed(version) || Version.through(version) >= oldest;
  }

  /** Says why none of a key's versions, of which there is at least one, was found. */
  public static Miss missAmong(byte[][] versions, long newest) {
    return Version.from(versions[0]) > newest ? Miss.CONSISTENCY : Miss.STALENESS;
  }

  /** Adds a version in place of those that it overlaps, whose maximum age may have run out. */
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

  /** Checks each version, and returns those that a reader at the pin or later could use. */
  public static byte[][] usableSince(byte[][] versions, ChangeLog log, long pin) {
    byte[][] kept = new byte[versions.length][];
    int count = 0;
    for (byte[] version : versions) {
      if (mayOverlap(version, log, pin, Long.MAX_VALUE)) {
        kept[count++] = version;
      }
    }
    return count == versions.length ? versions : Arrays.copyOf(kept, count);
  }
}
