package dev.txcache.failover.internal.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request's instances at one site and one moment, each identified by its token.
 *
 * @param prepared in the order in which they prepared
 * @param hasRunning whether any instance has begun there, and can still prepare
 */
public record SiteState(
    boolean isKnown, @Nullable String committed, List<String> prepared, boolean hasRunning) {
  /** The state of a site that does not answer. No decision follows from it. */
  public static final SiteState UNKNOWN = new SiteState(false, null, List.of(), true);

  public SiteState(@Nullable String committed, List<String> prepared, boolean hasRunning) {
    this(true, committed, prepared, hasRunning);
  }
}
