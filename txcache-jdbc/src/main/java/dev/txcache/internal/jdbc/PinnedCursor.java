package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.ReadTransaction;

/** Rows that are still to be fetched. They keep their pin if the transaction moves to another. */
record PinnedCursor(ReadTransaction transaction, long pin) {}
