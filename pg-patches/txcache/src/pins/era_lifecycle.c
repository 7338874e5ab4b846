/*
 * era_lifecycle.c
 *		Begins and ends eras.
 *
 * An era begins with the database's first subscriber, and lasts until the server
 * stops, the database is dropped, or another database needs the memory while this
 * one has no subscriber.
 *
 * Era.database changes only under both the directory's lock and the era's, taken in that
 * order, so a database never has two eras.  Writers read it with no lock, to learn whether
 * to capture.  So it is set after the other fields, and the transactions that may have
 * missed it are then taken to change everything.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "pins/ddl_log.h"
#include "pins/era_lifecycle.h"
#include "pins/feed.h"
#include "pins/holder.h"
#include "pins/lease.h"
#include "pins/snapshot.h"

/*
 * A transaction that was prepared before the last checkpoint has a file, which counts the
 * cache invalidations that its commit will send.  DDL always has some.
 */
static bool
may_have_run_ddl(FullTransactionId prepared)
{
	FILE	   *file = AllocateFile(prepared_state_path(prepared), PG_BINARY_R);
	xl_xact_prepare header;
	bool		is_known;

	if (file == NULL)
		return true;
	is_known = fread(&header, sizeof(header), 1, file) == 1 &&
		header.xid == XidFromFullTransactionId(prepared);
	FreeFile(file);
	return !is_known || header.ninvalmsgs > 0;
}

/*
 * Transactions that already have an xid wrote while nobody captured, so each
 * counts as changing everything.  Those that get one later will find the era.
 * A prepared one may date from before the DDL log, and from any database.
 */
static void
distrust_running_transactions(Era *era)
{
	int			nprocs = MaxBackends + max_prepared_xacts;
	TransactionId *xids = palloc(nprocs * sizeof(TransactionId));
	FullTransactionId next;

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	for (int i = 0; i < MaxBackends; i++)
	{
		volatile PGPROC *proc = &ProcGlobal->allProcs[i];

		xids[i] = proc->databaseId == MyDatabaseId ? proc->xid : InvalidTransactionId;
	}
	for (int i = 0; i < max_prepared_xacts; i++)
		xids[MaxBackends + i] = PreparedXactProcs[i].xid;
	LWLockRelease(ProcArrayLock);

	next = ReadNextFullTransactionId();
	for (int i = 0; i < nprocs; i++)
	{
		FullTransactionId xid;

		/* The slot of a finished prepared transaction keeps its xid. */
		if (!TransactionIdIsNormal(xids[i]) ||
			!TransactionIdPrecedes(xids[i], XidFromFullTransactionId(next)) ||
			!TransactionIdIsInProgress(xids[i]))
			continue;
		xid = txc_widen_xid(xids[i], next);
		txc_feed_publish_everything(era, xid);
		if (i >= MaxBackends && may_have_run_ddl(xid))
			txc_ddl_log_distrust(xid);
	}
	pfree(xids);
}

/* An unused era, or else the one that has had no subscriber for longest.  Locked. */
static Era *
claim_era(void)
{
	Era		   *best = NULL;

	for (int i = 0; i < txc_max_databases; i++)
	{
		Era		   *era = txc_directory->eras[i];

		/* With no holder, nothing else ends the leases of subscribers that fell silent. */
		if (era->holder == NULL && OidIsValid(era->database) && era->nleases > 0)
		{
			txc_era_lock_exclusive(era);
			txc_lease_settle(era);
			txc_era_unlock(era);
		}
		if (era->holder != NULL || (OidIsValid(era->database) && era->nleases > 0))
			continue;
		if (best == NULL || !OidIsValid(era->database) ||
			(OidIsValid(best->database) && era->subscribed_at_ms < best->subscribed_at_ms))
			best = era;
	}
	if (best == NULL)
		return NULL;

	LWLockAcquire(best->lock, LW_EXCLUSIVE);
	if (best->holder == NULL)
		return best;
	LWLockRelease(best->lock);
	return NULL;
}

/* Also waits for the writers who took the era for their database's a moment ago. */
static void
empty_inboxes(Era *era)
{
	for (int i = 0; i < ERA_INBOXES; i++)
	{
		LWLockAcquire(era->inboxes[i].lock, LW_EXCLUSIVE);
		era->inboxes[i].count = 0;
		LWLockRelease(era->inboxes[i].lock);
	}
}

/* Returns this database's era, locked exclusively, or NULL if others hold them all. */
Era *
txc_era_begin(void)
{
	Era		   *era = txc_era_lock(MyDatabaseId, LW_EXCLUSIVE);
	uint64		id;
	uint64		seal[2];

	if (era != NULL)
		return era;

	txc_draw_random(&id, sizeof(id));
	txc_draw_random(seal, sizeof(seal));
	LWLockAcquire(txc_directory->lock, LW_EXCLUSIVE);
	era = txc_era_lock(MyDatabaseId, LW_EXCLUSIVE);
	if (era == NULL && (era = claim_era()) != NULL)
	{
		era->database = InvalidOid;
		era->id = id | 1;
		memcpy(era->seal, seal, sizeof(seal));
		era->oldest_pin = era->next_pin = 1;
		era->pin_due = true;
		era->ended_head = era->feed_head = era->feed_floor = 0;
		era->nrunning = era->nleases = era->npending = 0;
		era->settings = era->lock_holds = era->lock_held_ns = 0;
		empty_inboxes(era);
		era->reloads_seen_at = GetCurrentTimestamp();
		era->holder_requested_at_ms = 0;
		txc_watches_init(&era->watches);

		/* Pairs with the barrier of a transaction's first write: one sees the other. */
		pg_write_barrier();
		era->database = MyDatabaseId;
		pg_memory_barrier();

		PG_TRY();
		{
			distrust_running_transactions(era);
		}
		PG_CATCH();
		{
			era->database = InvalidOid;
			PG_RE_THROW();
		}
		PG_END_TRY();
	}
	LWLockRelease(txc_directory->lock);
	return era;
}

/* Called once a database has been dropped, since its OID may be used again. */
void
txc_era_end(Oid database)
{
	Era		   *era;

	LWLockAcquire(txc_directory->lock, LW_EXCLUSIVE);
	era = txc_era_lock(database, LW_EXCLUSIVE);
	if (era != NULL)
	{
		era->nleases = 0;
		txc_holder_dismiss(era);
		era->database = InvalidOid;
		txc_era_unlock(era);
	}
	LWLockRelease(txc_directory->lock);
}
