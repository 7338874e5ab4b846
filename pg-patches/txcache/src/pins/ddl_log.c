/*
 * ddl_log.c
 *		Recent DDL in the whole cluster.
 *
 * Catalogs are read as of now whatever the snapshot, and TRUNCATE or a rewrite
 * leaves nothing for an old snapshot to see.  So a statement must not be trusted
 * if DDL on what it reads has committed since its pin.  Changes are logged while
 * their transaction still holds its locks, and a reader looks once it holds its own:
 * see missed_ddl.c.
 *
 * The log is a ring, and appending never fails.  An overwritten change leaves its
 * position under a hash of its tag, so that it troubles few but its own readers.  A
 * transaction that is still open by then stays, as one change to everything.
 *
 * One lock guards the log, and the functions here take it themselves.  A caller may hold
 * an era's lock, but none is taken under the log's.  The head and the count of prepared
 * transactions change only under the lock, and are atomic so that a reader with nothing
 * new to read can skip it.  The generations need no lock.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "storage/shmem.h"

#include "compat.h"
#include "pins/ddl_log.h"
#include "tags/tag.h"

#define FORGOTTEN_BUCKETS	16384
#define GENERATION_BUCKETS	256

typedef struct LoggedChange
{
	FullTransactionId xid;
	uint64		tag;
	uint64		mask;
	Oid			database;		/* InvalidOid for every database */
	bool		is_first;		/* of its transaction */
	bool		reaches_all;	/* some change of its transaction is for every database */
} LoggedChange;

/* A prepared transaction whose end has yet to be announced. */
typedef struct Prepared
{
	FullTransactionId xid;
	Oid			database;
	bool		reaches_all;
	int			count;
	uint64		position;
} Prepared;

typedef struct DdlLog
{
	LWLock	   *lock;
	pg_atomic_uint64 head;
	pg_atomic_uint32 nprepared;
	pg_atomic_uint64 generations[GENERATION_BUCKETS];
	uint64		forgotten[FORGOTTEN_BUCKETS];	/* the position after the last overwritten */
	LoggedChange ring[FLEXIBLE_ARRAY_MEMBER];	/* and then the prepared transactions */
} DdlLog;

static DdlLog *ddl_log;

static int
capacity(void)
{
	return 4 * TAG_SET_CAPACITY + 2 * txc_max_transactions();
}

/* Each transaction that prepares first takes those that have ended. */
static int
prepared_capacity(void)
{
	return 2 * txc_max_transactions();
}

static LoggedChange *
change_at(uint64 position)
{
	return &ddl_log->ring[position % capacity()];
}

static Prepared *
prepared_at(int index)
{
	return (Prepared *) &ddl_log->ring[capacity()] + index;
}

static uint64 *
forgotten(Oid database, uint64 tag)
{
	return &ddl_log->forgotten[hash_bytes_extended((unsigned char *) &tag, sizeof(tag), database) %
							   FORGOTTEN_BUCKETS];
}

Size
txc_ddl_log_size(void)
{
	return offsetof(DdlLog, ring) + capacity() * sizeof(LoggedChange) +
		prepared_capacity() * sizeof(Prepared);
}

void
txc_ddl_log_attach(LWLock *lock)
{
	bool		found;

	ddl_log = ShmemInitStruct("txcache DDL log", txc_ddl_log_size(), &found);
	if (found)
		return;
	ddl_log->lock = lock;
	pg_atomic_init_u64(&ddl_log->head, 0);
	pg_atomic_init_u32(&ddl_log->nprepared, 0);
	for (int i = 0; i < GENERATION_BUCKETS; i++)
		pg_atomic_init_u64(&ddl_log->generations[i], 0);
	memset(ddl_log->forgotten, 0, sizeof(ddl_log->forgotten));
}

static bool
is_recent(FullTransactionId xid)
{
	return U64FromFullTransactionId(ReadNextFullTransactionId()) - U64FromFullTransactionId(xid) <
		PG_INT32_MAX;
}

static bool
in_progress(FullTransactionId xid)
{
	return is_recent(xid) && TransactionIdIsInProgress(XidFromFullTransactionId(xid));
}

/* Overwrites the oldest change.  True if its transaction is open, and so has taken the slot. */
static bool
forget_oldest(uint64 head)
{
	LoggedChange *oldest = change_at(head);

	*forgotten(oldest->database, oldest->tag) = head - capacity() + 1;
	if (!oldest->is_first || !in_progress(oldest->xid))
		return false;
	oldest->tag = TAG_EVERYTHING;
	oldest->mask = MASK_ALL;
	if (oldest->reaches_all)
		oldest->database = InvalidOid;
	return true;
}

/* The caller holds the lock.  There are far fewer open transactions than slots. */
static void
append(FullTransactionId xid, const TagEntry *changes, int count, bool prepared)
{
	uint64		head = pg_atomic_read_u64(&ddl_log->head);
	uint32		nprepared = pg_atomic_read_u32(&ddl_log->nprepared);
	Prepared	whole = {.xid = xid, .database = MyDatabaseId, .position = head};

	for (int i = 0; i < count; i++)
		whole.reaches_all |= changes[i].note == NOTE_EVERYWHERE;
	for (int i = 0; i < count; i++)
	{
		for (int kept = 0; head >= capacity() && forget_oldest(head) && kept < capacity(); kept++)
			head++;
		*change_at(head++) = (LoggedChange) {
			.xid = xid, .tag = changes[i].tag, .mask = changes[i].mask,
			.database = changes[i].note == NOTE_EVERYWHERE ? InvalidOid : MyDatabaseId,
			.is_first = i == 0, .reaches_all = whole.reaches_all
		};
	}
	pg_atomic_write_u64(&ddl_log->head, head);

	if (prepared && nprepared < prepared_capacity())
	{
		whole.count = head - whole.position;
		*prepared_at(nprepared) = whole;
		pg_atomic_write_u32(&ddl_log->nprepared, nprepared + 1);
	}
}

void
txc_ddl_log_append(FullTransactionId xid, const TagSet *changes, bool preparing)
{
	LWLockAcquire(ddl_log->lock, LW_EXCLUSIVE);
	append(xid, changes->entries, changes->count, preparing);
	LWLockRelease(ddl_log->lock);
}

static int
find_prepared(FullTransactionId xid)
{
	for (int i = 0; i < pg_atomic_read_u32(&ddl_log->nprepared); i++)
		if (FullTransactionIdEquals(prepared_at(i)->xid, xid))
			return i;
	return -1;
}

/* For a prepared transaction that may be older than the log. */
void
txc_ddl_log_distrust(FullTransactionId prepared)
{
	static const TagEntry everything = {TAG_EVERYTHING, MASK_ALL};
	int			index;

	LWLockAcquire(ddl_log->lock, LW_EXCLUSIVE);
	index = find_prepared(prepared);
	if (index < 0 || prepared_at(index)->database != MyDatabaseId)
		append(prepared, &everything, 1, true);
	LWLockRelease(ddl_log->lock);
}

static void
copy_changes(const Prepared *prepared, TagSet *changes)
{
	txc_tag_set_clear(changes);
	if (prepared->position < txc_ddl_log_oldest())
	{
		txc_tag_set_add(changes, TAG_EVERYTHING, MASK_ALL)->note =
			prepared->reaches_all ? NOTE_EVERYWHERE : 0;
		return;
	}
	for (int i = 0; i < prepared->count; i++)
	{
		LoggedChange *change = change_at(prepared->position + i);

		if (FullTransactionIdEquals(change->xid, prepared->xid))
			txc_tag_set_add(changes, change->tag, change->mask)->note =
				OidIsValid(change->database) ? 0 : NOTE_EVERYWHERE;
	}
}

/*
 * Finds a prepared transaction that has ended, once.  It gives up the lock on its
 * xid only after other backends have been told to reload their catalogs.
 */
bool
txc_ddl_log_take_finished(Oid *database, TagSet *changes)
{
	for (int i = 0; i < pg_atomic_read_u32(&ddl_log->nprepared); i++)
	{
		FullTransactionId xid;
		int			index;

		LWLockAcquire(ddl_log->lock, LW_SHARED);
		xid = prepared_at(i)->xid;
		LWLockRelease(ddl_log->lock);
		if (is_recent(xid) && !xid_is_unlocked(XidFromFullTransactionId(xid)))
			continue;

		LWLockAcquire(ddl_log->lock, LW_EXCLUSIVE);
		if ((index = find_prepared(xid)) >= 0)
		{
			*database = prepared_at(index)->database;
			copy_changes(prepared_at(index), changes);
			*prepared_at(index) = *prepared_at(pg_atomic_sub_fetch_u32(&ddl_log->nprepared, 1));
		}
		LWLockRelease(ddl_log->lock);
		if (index >= 0)
			return true;

		/* Another backend has taken it, and moved the rest. */
		i = -1;
	}
	return false;
}

/* Says that plans may have outdated notes, in one database or with InvalidOid in all. */
void
txc_ddl_log_advance_generation(Oid database)
{
	for (int i = 0; i < GENERATION_BUCKETS; i++)
		if (!OidIsValid(database) || i == database % GENERATION_BUCKETS)
			pg_atomic_fetch_add_u64(&ddl_log->generations[i], 1);
}

uint64
txc_ddl_log_generation(void)
{
	return pg_atomic_read_u64(&ddl_log->generations[MyDatabaseId % GENERATION_BUCKETS]);
}

/* All that was logged before this position has ended, or has been logged again. */
uint64
txc_ddl_log_oldest(void)
{
	uint64		head = pg_atomic_read_u64(&ddl_log->head);

	return head - Min(head, capacity());
}

static bool
holds_here(const LoggedChange *change)
{
	return !OidIsValid(change->database) || change->database == MyDatabaseId;
}

/* The first change to this database that the snapshot does not see, or the head. */
uint64
txc_ddl_log_first_unseen(uint64 from, const WideSnapshot *view)
{
	if (from == pg_atomic_read_u64(&ddl_log->head))
		return from;

	LWLockAcquire(ddl_log->lock, LW_SHARED);
	while (from >= txc_ddl_log_oldest() && from < pg_atomic_read_u64(&ddl_log->head) &&
		   (!holds_here(change_at(from)) || txc_snapshot_sees(view, change_at(from)->xid)))
		from++;
	LWLockRelease(ddl_log->lock);
	return from;
}

/* The caller holds the lock. */
static void
collect_unseen(UnseenDdl *unseen, const WideSnapshot *view)
{
	uint64		head = pg_atomic_read_u64(&ddl_log->head);
	FullTransactionId xid = InvalidFullTransactionId;
	bool		seen = false;
	bool		open = false;
	bool		settled = true;

	if (unseen->position < txc_ddl_log_oldest())
	{
		if (!unseen->has_gap)
			unseen->gap = unseen->position;
		unseen->has_gap = true;
		unseen->position = txc_ddl_log_oldest();
	}
	for (uint64 position = unseen->position; position < head; position++)
	{
		LoggedChange *change = change_at(position);

		if (holds_here(change))
		{
			if (!FullTransactionIdEquals(change->xid, xid))
			{
				xid = change->xid;
				seen = txc_snapshot_sees(view, xid);
				open = !seen && in_progress(xid);
			}
			if (!seen && !open)
				txc_tag_set_add(&unseen->changes, change->tag, change->mask);
			settled &= !open;
		}
		if (settled)
			unseen->position = position + 1;
	}
}

/* Adds the DDL that has ended since the last call, and that the snapshot does not see. */
void
txc_ddl_log_collect_unseen(UnseenDdl *unseen, const WideSnapshot *view)
{
	if (unseen->position == pg_atomic_read_u64(&ddl_log->head))
		return;

	LWLockAcquire(ddl_log->lock, LW_SHARED);
	collect_unseen(unseen, view);
	LWLockRelease(ddl_log->lock);
}

/* May a change to this tag, at this position or a later one, have been overwritten? */
bool
txc_ddl_log_may_have_forgotten(uint64 tag, uint64 from)
{
	bool		result;

	LWLockAcquire(ddl_log->lock, LW_SHARED);
	result = Max(*forgotten(MyDatabaseId, tag), *forgotten(InvalidOid, tag)) > from;
	LWLockRelease(ddl_log->lock);
	return result;
}
