package dev.txcache.failover.internal.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one site has shown of a request at one moment. Instances go by their tokens.
 *
 * @param prepared in the order in which they prepared
 * @param running whether any instance has begun there, and can still prepare
 */
public record SiteState(
    boolean isKnown, @Nullable String committed, List<String> prepared, boolean running) {
  /** Of a site that does not answer: nothing follows from it. */
  public static final SiteState UNKNOWN = new SiteState(false, null, List.of(), true);

  public SiteState(@Nullable String committed, List<String> prepared, boolean running) {
    this(true, committed, prepared, running);
  }
}
