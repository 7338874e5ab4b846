/*
 * pin.c
 *		Takes pins: numbered snapshots in shared memory.
 *
 * Pins are taken one at a time under the era's lock, so each sees all that the
 * one before saw.
 *
 * A lease can cover minutes of pins, so they are small.  Only the newest has a list of
 * running transactions.  Those of an older one are the transactions before its xmax that
 * either run still, or have left that list since; and the latter are logged, once each.
 * An older pin asks pg_subtrans about subtransactions.
 *
 * Both rings overwrite their oldest pins, which then expire.  So that the ring of pins
 * lasts five minutes at any rate, its last 300,000 are rationed to one a millisecond.
 *
 * Only pins in [oldest_pin, next_pin) may be loaded, under the era's lock in either mode.
 * Taking one also moves the changes that it sees to the feed, and notes how much of the
 * DDL log it sees.  What keeps its rows from VACUUM afterwards is a lease: see lease.c.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "utils/builtins.h"

#include "pins/ddl_log.h"
#include "pins/feed.h"
#include "pins/pin.h"
#include "pins/snapshot.h"

#define UNRATIONED_PINS (PIN_RING_SIZE - 300000)
#define RATION_WAIT_US	200

static void
store_running(Era *era, Snapshot snapshot)
{
	int			count;
	int			at = 0;

	/* A transaction that is being prepared can be there twice. */
	qsort(snapshot->xip, snapshot->xcnt, sizeof(TransactionId), xidComparator);
	count = qunique(snapshot->xip, snapshot->xcnt, sizeof(TransactionId), xidComparator);
	snapshot->xcnt = count;

	for (int i = 0; i < era->nrunning; i++)
	{
		while (at < count && snapshot->xip[at] < era->running[i])
			at++;
		if (at == count || snapshot->xip[at] != era->running[i])
			era->ended[era->ended_head++ % ENDED_RING_SIZE] = era->running[i];
	}
	memcpy(era->running, snapshot->xip, count * sizeof(TransactionId));
	era->nrunning = count;

	era->nsubxids = snapshot->suboverflowed || snapshot->subxcnt > MAX_PIN_SUBXIDS ?
		-1 : snapshot->subxcnt;
	memcpy(era->subxids, snapshot->subxip, Max(era->nsubxids, 0) * sizeof(TransactionId));
}

static void
add_pin(Era *era, const WideSnapshot *view, uint64 ddl_from)
{
	Pin		   *pin = txc_pin_at(era, era->next_pin);

	if (era->next_pin > 1)
		ddl_from = Max(ddl_from, txc_pin_at(era, era->next_pin - 1)->ddl_from);
	txc_feed_collect(era, view);
	store_running(era, view->snapshot);

	pin->xmin = view->xmin;
	pin->xmax = view->snapshot->xmax;
	pin->xcnt = era->nrunning;
	pin->has_subxids = era->nsubxids != 0;
	pin->ended_from = era->ended_head;
	pin->ddl_from = txc_ddl_log_first_unseen(ddl_from, view);

	era->next_pin++;
	era->completions = view->snapshot->snapXactCompletionCount;
	era->pin_made_at_ms = txc_now_ms();
	era->pin_due = false;
	while (era->next_pin - era->oldest_pin > PIN_RING_SIZE ||
		   era->ended_head - txc_pin_at(era, era->oldest_pin)->ended_from > ENDED_RING_SIZE)
		era->oldest_pin++;
}

bool
txc_pin_is_rationed(Era *era)
{
	return era->next_pin - era->oldest_pin >= UNRATIONED_PINS;
}

/*
 * Returns a pin that sees every commit before this call.  The caller holds the lock
 * exclusively, has no xid (snapshots omit their own), and must settle leases before it
 * unlocks: until then only its own xmin protects the pin.  While pins are rationed, the
 * lock is let go for a moment.  Returns zero if the era has ended meanwhile.
 */
uint64
txc_pin_take(Era *era)
{
	uint64		id = era->id;
	uint64		first_fresh = era->next_pin;
	uint64		number;

	for (;;)
	{
		uint64		ddl_from = txc_ddl_log_oldest();
		WideSnapshot view = txc_snapshot_now();

		if (!era->pin_due && view.snapshot->snapXactCompletionCount == era->completions)
			break;
		if (!txc_pin_is_rationed(era) || txc_now_ms() > era->pin_made_at_ms)
		{
			add_pin(era, &view, ddl_from);
			break;
		}

		/* Those who wait share the next pin, which the lease that crowds the ring holds. */
		if (era->next_pin > first_fresh)
			return era->next_pin - 1;
		txc_era_unlock(era);
		pg_usleep(RATION_WAIT_US);
		txc_era_lock_exclusive(era);
		if (era->id != id)
			return 0;
	}

	/* If nothing has ended, the newest pin is still the present, even if it had expired. */
	number = era->next_pin - 1;
	era->oldest_pin = Min(era->oldest_pin, number);
	txc_pin_at(era, number)->taken_at_ms = txc_now_ms();
	return number;
}

/* The snapshot of a pin that can be entered.  Allocates its lists.  The caller holds the lock. */
SnapshotData
txc_pin_load(Era *era, uint64 number)
{
	const Pin  *pin = txc_pin_at(era, number);
	int			nsubxids = number == era->next_pin - 1 ? Max(era->nsubxids, 0) : 0;
	SnapshotData snapshot = {SNAPSHOT_MVCC};

	snapshot.xmin = XidFromFullTransactionId(pin->xmin);
	snapshot.xmax = pin->xmax;
	snapshot.xip = palloc((pin->xcnt + nsubxids + 1) * sizeof(TransactionId));
	for (int i = 0; i < era->nrunning && snapshot.xcnt < pin->xcnt; i++)
		if (TransactionIdPrecedes(era->running[i], pin->xmax))
			snapshot.xip[snapshot.xcnt++] = era->running[i];
	for (uint32 at = pin->ended_from; at != era->ended_head && snapshot.xcnt < pin->xcnt; at++)
		if (TransactionIdPrecedes(era->ended[at % ENDED_RING_SIZE], pin->xmax))
			snapshot.xip[snapshot.xcnt++] = era->ended[at % ENDED_RING_SIZE];
	Assert(snapshot.xcnt == pin->xcnt);

	snapshot.subxip = memcpy(snapshot.xip + pin->xcnt, era->subxids, nsubxids * sizeof(TransactionId));
	snapshot.subxcnt = nsubxids;
	snapshot.suboverflowed = pin->has_subxids && nsubxids == 0;
	return snapshot;
}
