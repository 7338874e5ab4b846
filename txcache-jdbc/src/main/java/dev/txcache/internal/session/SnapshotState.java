package dev.txcache.internal.session;

/**
 * Whose snapshot the server's transaction has, on one connection. Each transaction starts at {@link
 * #NONE}, and the methods here are all the transitions until it ends.
 */
enum SnapshotState {
  /** It has taken no snapshot. */
  NONE,
  /**
   * It has none, but has a savepoint or modes that SQL has chosen. The application could now tell a
   * pin from PostgreSQL's own snapshot, so one is entered only for a cacheable call.
   */
  SET_UP,
  /** It may have read at a snapshot of PostgreSQL's own. */
  OWN,
  /** There are no pins, so we run it as REPEATABLE READ. It could begin again and lose nothing. */
  UPGRADED,
  /** Like {@link #UPGRADED}, but it may hold a setting, a savepoint, a cursor or a write. */
  UPGRADED_WITH_STATE,
  /** It may be in a pin, and all that it has read has been reported on. */
  PINNED,
  /** It may be in a pin, and may also have read outside one. */
  PINNED_AND_READ;

  SnapshotState onSetUp() {
    return this == NONE ? SET_UP : this;
  }

  SnapshotState onStateGained() {
    return this == UPGRADED ? UPGRADED_WITH_STATE : this;
  }

  SnapshotState onUnreportedRead() {
    return switch (this) {
      case NONE, SET_UP -> OWN;
      case PINNED -> PINNED_AND_READ;
      case OWN, UPGRADED, UPGRADED_WITH_STATE, PINNED_AND_READ -> this;
    };
  }

  SnapshotState onPinRequested() {
    return isUntouched() ? PINNED : PINNED_AND_READ;
  }

  /** Returns whether a pin would replace no snapshot that PostgreSQL has promised to keep. */
  boolean isUntouched() {
    return this == NONE || this == SET_UP || this == PINNED;
  }

  boolean isPinned() {
    return this == PINNED || this == PINNED_AND_READ;
  }

  boolean isUpgraded() {
    return this == UPGRADED || this == UPGRADED_WITH_STATE;
  }
}
