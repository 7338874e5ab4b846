/*
 * enter.c
 *		Makes a pin the snapshot of the running transaction.
 *
 * PostgreSQL imports a snapshot only before a transaction's first query.  We need
 * to do it from a function with bound parameters, inside savepoints, and more than
 * once, so we overwrite the transaction's snapshot and raise the isolation level
 * to keep it.  Cursors that are already open have copies, and keep theirs.
 *
 * All state here is the backend's own, and ends with the transaction.  The era's lock is
 * needed only while the pin is copied.  From then on this backend's xmin protects the
 * snapshot, even if the pin expires.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "pins/enter.h"
#include "pins/pin.h"

EnteredPin	txc_entered;

/* Our registered snapshots, which keep this backend's xmin from advancing. */
static List *registered;

static void
overwrite(Snapshot target, Snapshot source)
{
	if (target->copied)
	{
		/*
		 * REPEATABLE READ's own copy has no spare room, and sits in a heap
		 * ordered by xmin.  Lowering that is safe, because our copy is already
		 * there with the same; raising it is not, and a low xmin does no harm.
		 */
		target->xip = source->xip;
		target->subxip = source->subxip;
		if (TransactionIdPrecedes(source->xmin, target->xmin))
			target->xmin = source->xmin;
	}
	else
	{
		for (uint32 i = 0; i < source->xcnt; i++)
			target->xip[i] = source->xip[i];
		for (int32 i = 0; i < source->subxcnt; i++)
			target->subxip[i] = source->subxip[i];
		target->xmin = source->xmin;
	}
	target->xmax = source->xmax;
	target->xcnt = source->xcnt;
	target->subxcnt = source->subxcnt;
	target->suboverflowed = source->suboverflowed;
	/* Or the next transaction could take these contents for a recent snapshot. */
	target->snapXactCompletionCount = 0;
}

/* The caller holds the era's lock, and has seen that the pin can be entered. */
void
txc_pin_enter(Era *era, uint64 number)
{
	const Pin  *pin = txc_pin_at(era, number);
	Snapshot	current = GetTransactionSnapshot();
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	SnapshotData source = txc_pin_load(era, number);
	Snapshot	copy = RegisterSnapshotOnOwner(&source, TopTransactionResourceOwner);

	registered = lappend(registered, copy);
	MemoryContextSwitchTo(caller);

	/*
	 * No ProcArrayLock is needed.  The holder's xmin advances only under both
	 * that lock and the era's, so whoever sees it advanced sees ours lowered.
	 */
	if (TransactionIdPrecedes(copy->xmin, MyProc->xmin))
		MyProc->xmin = copy->xmin;
	if (TransactionIdPrecedes(copy->xmin, TransactionXmin))
		TransactionXmin = copy->xmin;

	overwrite(current, &source);
	XactIsoLevel = XACT_REPEATABLE_READ;
	XactReadOnly = true;

	txc_entered.era = era;
	txc_entered.era_id = era->id;
	txc_entered.number = number;
	txc_entered.ddl_from = pin->ddl_from;
	txc_entered.view.xmin = pin->xmin;
	txc_entered.view.snapshot = copy;
}

/* With no pin to give, lets the transaction keep the snapshot that it has. */
void
txc_keep_snapshot(void)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	registered = lappend(registered, RegisterSnapshotOnOwner(GetTransactionSnapshot(),
															 TopTransactionResourceOwner));
	MemoryContextSwitchTo(caller);
	XactIsoLevel = Max(XactIsoLevel, XACT_REPEATABLE_READ);
}

/* An abort releases the snapshots by itself; a commit would warn of a leak. */
void
txc_pin_leave(bool committing)
{
	List	   *snapshots = registered;
	ListCell   *cell;

	registered = NIL;
	txc_entered.era = NULL;
	if (committing)
		foreach(cell, snapshots)
			UnregisterSnapshotFromOwner(lfirst(cell), TopTransactionResourceOwner);
}
