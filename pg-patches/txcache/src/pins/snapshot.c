/*
 * snapshot.c
 *		Compares snapshots with 64-bit xids.
 *
 * A change or a logged DDL command can outlast wraparound, so each is kept under its full
 * xid.  PostgreSQL's snapshots have only the low 32 bits.  A WideSnapshot adds the epoch
 * to xmin, from which the rest follows.
 *
 * This file has no shared state.  Taking a snapshot takes ProcArrayLock and XidGenLock,
 * which come after all of our locks.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "miscadmin.h"
#include "storage/procarray.h"

#include "pins/snapshot.h"

/* How many transactions can be running at once, prepared ones included. */
int
txc_max_transactions(void)
{
	return MaxBackends + max_prepared_xacts;
}

/* Adds the epoch to an xid that is at most 2^32 before "later". */
FullTransactionId
txc_widen_xid(TransactionId xid, FullTransactionId later)
{
	uint32		distance = XidFromFullTransactionId(later) - xid;

	return FullTransactionIdFromU64(U64FromFullTransactionId(later) - distance);
}

/* Valid until the next call. */
WideSnapshot
txc_snapshot_now(void)
{
	static SnapshotData storage = {SNAPSHOT_MVCC};
	WideSnapshot view;

	view.snapshot = GetSnapshotData(&storage);
	view.xmin = txc_widen_xid(storage.xmin, ReadNextFullTransactionId());
	return view;
}

/* Had this top-level transaction ended when the snapshot was taken? */
bool
txc_snapshot_sees(const WideSnapshot *view, FullTransactionId xid)
{
	Snapshot	snapshot = view->snapshot;

	if (FullTransactionIdPrecedes(xid, view->xmin))
		return true;
	if (U64FromFullTransactionId(xid) - U64FromFullTransactionId(view->xmin) >=
		(uint32) (snapshot->xmax - snapshot->xmin))
		return false;
	for (uint32 i = 0; i < snapshot->xcnt; i++)
		if (snapshot->xip[i] == XidFromFullTransactionId(xid))
			return false;
	return true;
}
