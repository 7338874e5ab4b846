/*
 * snapshot.h
 *		Compares snapshots with 64-bit xids.
 */
#ifndef TXCACHE_SNAPSHOT_H
#define TXCACHE_SNAPSHOT_H

#include "access/transam.h"
#include "utils/snapshot.h"

/* A snapshot that can judge xids of any age, across wraparound. */
typedef struct WideSnapshot
{
	FullTransactionId xmin;
	Snapshot	snapshot;
} WideSnapshot;

extern int	txc_max_transactions(void);
extern FullTransactionId txc_widen_xid(TransactionId xid, FullTransactionId later);
extern WideSnapshot txc_snapshot_now(void);
extern bool txc_snapshot_sees(const WideSnapshot *view, FullTransactionId xid);

#endif
