package dev.txcache.internal.call;

/** Why calls run uncached, each completing "because it ...", and why snapshots are lost. */
public final class Reasons {
  public static final String READ_WRITE = "runs in a read/write or SERIALIZABLE transaction";

  public static final String UNFIT_RESULT = "has a result that is unfit to keep: ";
  public static final String KNOWN_UNCACHEABLE = "is known to be uncacheable";

  static final String NO_TENANT = "could not learn its tenant";
  static final String NO_CALLER = "reads its caller's identity, which cannot be made part of a key";
  static final String CHANGES_CALLER =
      "changes its caller's identity while it runs; change it outside the cached method";
  static final String EVICTED = "was evicted while it ran";
  static final String EVICTS = "evicts";
  static final String OTHER = "has some other reason";
  static final String NO_FEED = "has no feed";
  static final String NO_PIN = "has no pin: ";
  static final String LATE_FEED = "found the feed late";
  static final String NO_SCOPE = "could not learn its connection's scope";
  public static final String WRITES = "writes";
  public static final String UNWRAPPED =
      "may use a connection that has been unwrapped. Close that before the call";
  static final String UNSTEADY = "lost its snapshot again and again";
  static final String READS_NOTHING =
      "reads no table through TxCache's data source. Give it a maximum age";

  static final String CONFLICTING_DDL = "DDL has changed what it reads";
  static final String SECOND_STATEMENT = "its first statement ran without a pin";
  static final String EXPIRED = "its pin has expired and what it has read has changed";
  static final String RESTART = "the database has restarted or failed over";

  private Reasons() {}
}
