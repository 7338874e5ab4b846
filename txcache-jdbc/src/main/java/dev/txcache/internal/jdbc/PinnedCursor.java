package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.ReadTransaction;

/**
 * Rows that are still to be fetched at a pin. DDL cannot move their transaction to another pin
 * until they are closed, since what they will read is not known. A commit of its own thread can,
 * and then they keep theirs.
 */
final class PinnedCursor {
  private final ReadTransaction transaction;
  private final long pin;
  private boolean isOpen = true;

  PinnedCursor(ReadTransaction transaction, long pin) {
    this.transaction = transaction;
    this.pin = pin;
    transaction.onCursorOpened();
  }

  ReadTransaction transaction() {
    return transaction;
  }

  long pin() {
    return pin;
  }

  /** Call when no more rows can be fetched. */
  void close() {
    if (isOpen) {
      isOpen = false;
      transaction.onCursorClosed();
    }
  }
}
