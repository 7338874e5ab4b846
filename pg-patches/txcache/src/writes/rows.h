/*
 * rows.h
 *		The changes that this transaction has made to rows.
 */
#ifndef TXCACHE_ROWS_H
#define TXCACHE_ROWS_H

#include "access/transam.h"
#include "executor/tuptable.h"
#include "utils/relcache.h"

extern void txc_row_written(Relation rel, ItemPointer old, TupleTableSlot *new);
extern void txc_rows_add(uint64 tag, uint64 mask);
extern void txc_rows_publish(FullTransactionId xid);
extern void txc_rows_publish_late(bool prepared);
extern void txc_rows_forget(void);

#endif
