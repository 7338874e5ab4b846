/*
 * ddl_log.c
 *		Recent DDL in the whole cluster.
 *
 * Catalogs are read as of now whatever the snapshot, and TRUNCATE or a rewrite
 * leaves nothing for an old snapshot to see.  So a statement must not be trusted
 * if DDL on what it reads has committed since its pin.  A record is logged while
 * its transaction still holds its locks, and a reader looks once it holds its own.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/procarray.h"
#include "storage/shmem.h"

#include "pins/ddl_log.h"

typedef struct DdlLog
{
	LWLock	   *lock;
	pg_atomic_uint64 head;
	pg_atomic_uint32 nprepared;
	DdlRecord	records[FLEXIBLE_ARRAY_MEMBER];
} DdlLog;

static DdlLog *ddl_log;

/* More than can be in progress: one each, and one more for each era that distrusts it. */
static int
capacity(void)
{
	return 1024 + 2 * txc_max_transactions();
}

static DdlRecord *
record_at(uint64 position)
{
	return &ddl_log->records[position % capacity()];
}

Size
txc_ddl_log_size(void)
{
	return offsetof(DdlLog, records) + capacity() * sizeof(DdlRecord);
}

void
txc_ddl_log_attach(LWLock *lock)
{
	bool		found;

	ddl_log = ShmemInitStruct("txcache DDL log", txc_ddl_log_size(), &found);
	if (!found)
	{
		ddl_log->lock = lock;
		pg_atomic_init_u64(&ddl_log->head, 0);
		pg_atomic_init_u32(&ddl_log->nprepared, 0);
	}
}

static bool
in_progress(const DdlRecord *record)
{
	uint64		age = U64FromFullTransactionId(ReadNextFullTransactionId()) -
		U64FromFullTransactionId(record->xid);

	return age < PG_INT32_MAX && TransactionIdIsInProgress(XidFromFullTransactionId(record->xid));
}

void
txc_ddl_log_append(const DdlRecord *record)
{
	uint64		head;
	int			skipped = 0;

	LWLockAcquire(ddl_log->lock, LW_EXCLUSIVE);
	head = pg_atomic_read_u64(&ddl_log->head);

	/* A record that has yet to take effect stays, as if logged again. */
	while (head >= capacity() && (record_at(head)->prepared || in_progress(record_at(head))))
	{
		if (++skipped == capacity())
			ereport(ERROR,
					errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
					errmsg("txcache's DDL log is full of unfinished transactions"),
					errhint("Commit or roll back old prepared transactions."));
		head++;
	}

	*record_at(head) = *record;
	if (record->prepared)
		pg_atomic_fetch_add_u32(&ddl_log->nprepared, 1);
	pg_atomic_write_u64(&ddl_log->head, head + 1);
	LWLockRelease(ddl_log->lock);
}

/* Finds a prepared record whose transaction has ended, once. */
bool
txc_ddl_log_take_finished(DdlRecord *record)
{
	bool		found = false;
	uint64		head;

	if (pg_atomic_read_u32(&ddl_log->nprepared) == 0)
		return false;

	LWLockAcquire(ddl_log->lock, LW_EXCLUSIVE);
	head = pg_atomic_read_u64(&ddl_log->head);
	for (uint64 position = txc_ddl_log_oldest(); !found && position < head; position++)
	{
		DdlRecord  *candidate = record_at(position);

		found = candidate->prepared && !in_progress(candidate);
		if (found)
		{
			candidate->prepared = false;
			pg_atomic_fetch_sub_u32(&ddl_log->nprepared, 1);
			*record = *candidate;
		}
	}
	LWLockRelease(ddl_log->lock);
	return found;
}

/* All that was logged before this position has ended, or has been logged again. */
uint64
txc_ddl_log_oldest(void)
{
	uint64		head = pg_atomic_read_u64(&ddl_log->head);

	return head - Min(head, capacity());
}

uint64
txc_ddl_log_first_unseen(uint64 from, const WideSnapshot *view)
{
	if (from == pg_atomic_read_u64(&ddl_log->head))
		return from;

	LWLockAcquire(ddl_log->lock, LW_SHARED);
	while (from >= txc_ddl_log_oldest() && from < pg_atomic_read_u64(&ddl_log->head) &&
		   txc_snapshot_sees(view, record_at(from)->xid))
		from++;
	LWLockRelease(ddl_log->lock);
	return from;
}

static bool
touches(const DdlRecord *record, List *relations)
{
	if (OidIsValid(record->database) && record->database != MyDatabaseId)
		return false;
	for (int i = 0; i < record->nrelations; i++)
		if (list_member_oid(relations, record->relations[i]))
			return true;
	return record->nrelations == DDL_EVERYTHING;
}

/* Has DDL on these relations, or on everything, ended since the entered pin? */
bool
txc_ddl_log_conflicts(List *relations)
{
	uint64		position = txc_entered.ddl_from;
	bool		conflict;

	if (position == pg_atomic_read_u64(&ddl_log->head))
		return false;

	LWLockAcquire(ddl_log->lock, LW_SHARED);
	conflict = position < txc_ddl_log_oldest();
	for (; !conflict && position < pg_atomic_read_u64(&ddl_log->head); position++)
	{
		DdlRecord  *record = record_at(position);

		conflict = touches(record, relations) &&
			!txc_snapshot_sees(&txc_entered.view, record->xid) && !in_progress(record);
	}
	LWLockRelease(ddl_log->lock);
	return conflict;
}
