/*
 * pin.c
 *		Takes pins: numbered snapshots in shared memory.
 *
 * Pins are taken one at a time under the era's lock, so each sees all that the
 * one before saw.  Both rings overwrite their oldest pins, which then expire.
 */
#include "postgres.h"

#include "storage/procarray.h"

#include "pins/ddl_log.h"
#include "pins/feed.h"
#include "pins/pin.h"

/* A snapshot with more subtransactions than this asks pg_subtrans instead. */
#define MAX_PIN_SUBXIDS 1024

int
txc_xid_ring_size(void)
{
	return Max(262144, 64 * txc_max_transactions());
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

static void
store_xids(Era *era, const TransactionId *xids, uint32 count)
{
	int			size = txc_xid_ring_size();

	for (uint32 i = 0; i < count; i++)
		era->xids[era->xids_head++ % size] = xids[i];
}

static void
store_pin(Era *era, Pin *pin, const WideSnapshot *view)
{
	Snapshot	snapshot = view->snapshot;

	pin->xmin = view->xmin;
	pin->xmax = snapshot->xmax;
	pin->suboverflowed = snapshot->suboverflowed || snapshot->subxcnt > MAX_PIN_SUBXIDS;
	pin->xcnt = snapshot->xcnt;
	pin->subxcnt = pin->suboverflowed ? 0 : snapshot->subxcnt;
	pin->xids_at = era->xids_head;
	store_xids(era, snapshot->xip, pin->xcnt);
	store_xids(era, snapshot->subxip, pin->subxcnt);

	while (era->xids_head - txc_pin_at(era, era->oldest_pin)->xids_at > txc_xid_ring_size())
		era->oldest_pin++;
}

/*
 * Returns a pin of the present.  The caller holds the lock exclusively, has no
 * xid (snapshots omit their own), and must settle leases before it unlocks:
 * until then only its own xmin protects the pin.
 */
uint64
txc_pin_take(Era *era)
{
	uint64		ddl_from = txc_ddl_log_oldest();
	WideSnapshot view = txc_snapshot_now();
	uint64		number = era->next_pin - 1;

	if (era->pin_due || view.snapshot->snapXactCompletionCount != era->completions)
	{
		if (number > 0)
			ddl_from = Max(ddl_from, txc_pin_at(era, number)->ddl_from);
		txc_feed_collect(era, &view);

		number = era->next_pin++;
		if (era->next_pin - era->oldest_pin > PIN_RING_SIZE)
			era->oldest_pin++;
		store_pin(era, txc_pin_at(era, number), &view);
		txc_pin_at(era, number)->ddl_from = txc_ddl_log_first_unseen(ddl_from, &view);
		era->completions = view.snapshot->snapXactCompletionCount;
		era->pin_due = false;
	}

	/* If nothing has ended, the newest pin is still the present, even if it had expired. */
	era->oldest_pin = Min(era->oldest_pin, number);
	txc_pin_at(era, number)->taken_at_ms = txc_now_ms();
	return number;
}
