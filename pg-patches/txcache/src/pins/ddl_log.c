/*
 * ddl_log.c
 *		Recent DDL in the whole cluster.
 *
 * Catalogs are read as of now whatever the snapshot, and TRUNCATE or a rewrite
 * leaves nothing for an old snapshot to see.  So a statement must not be trusted
 * if DDL on what it reads has committed since its pin.  Changes are logged while
 * their transaction still holds its locks, and a reader looks once it holds its own.
 *
 * The log is a ring, and appending never fails.  An overwritten change leaves its
 * position under a hash of its tag, so that it troubles few but its own readers.  A
 * transaction that is still open by then stays, as one change to everything.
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
#include "tags/object.h"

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

/* What the entered pin does not see, of the DDL that has ended. */
static struct
{
	uint64		era_id;
	uint64		pin;
	uint64		position;		/* all before it has been looked at, and has ended */
	uint64		gap;			/* the first position that was gone by then */
	bool		has_gap;
	TagSet		changes;
}			missed;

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

static void
collect_missed(void)
{
	uint64		head = pg_atomic_read_u64(&ddl_log->head);
	FullTransactionId xid = InvalidFullTransactionId;
	bool		seen = false;
	bool		open = false;
	bool		settled = true;

	if (missed.position < txc_ddl_log_oldest())
	{
		if (!missed.has_gap)
			missed.gap = missed.position;
		missed.has_gap = true;
		missed.position = txc_ddl_log_oldest();
	}
	for (uint64 position = missed.position; position < head; position++)
	{
		LoggedChange *change = change_at(position);

		if (holds_here(change))
		{
			if (!FullTransactionIdEquals(change->xid, xid))
			{
				xid = change->xid;
				seen = txc_snapshot_sees(&txc_entered.view, xid);
				open = !seen && in_progress(xid);
			}
			if (!seen && !open)
				txc_tag_set_add(&missed.changes, change->tag, change->mask);
			settled &= !open;
		}
		if (settled)
			missed.position = position + 1;
	}
}

/* Looks for DDL that has ended since the entered pin.  False if there is none. */
bool
txc_ddl_log_catch_up(void)
{
	if (missed.era_id != txc_entered.era_id || missed.pin != txc_entered.number)
	{
		missed.era_id = txc_entered.era_id;
		missed.pin = txc_entered.number;
		missed.position = txc_entered.ddl_from;
		missed.has_gap = false;
		txc_tag_set_clear(&missed.changes);
	}
	if (missed.position != pg_atomic_read_u64(&ddl_log->head))
	{
		LWLockAcquire(ddl_log->lock, LW_SHARED);
		collect_missed();
		LWLockRelease(ddl_log->lock);
	}
	return missed.has_gap || missed.changes.count > 0;
}

/* The mask of that DDL's changes to a tag, as of the last txc_ddl_log_catch_up. */
uint64
txc_ddl_log_missed(uint64 tag)
{
	bool		unknown = missed.changes.overflowed;

	if (missed.has_gap)
	{
		LWLockAcquire(ddl_log->lock, LW_SHARED);
		unknown |= Max(*forgotten(MyDatabaseId, tag), *forgotten(InvalidOid, tag)) > missed.gap;
		LWLockRelease(ddl_log->lock);
	}
	return unknown ? MASK_ALL : txc_tag_set_mask(&missed.changes, tag);
}

/*
 * The changes that end an entry, but do not make a read at an older pin wrong.  A lost
 * privilege makes a query fail or leaves it as it was, unless it decides which rows or
 * which schema the query gets.  Such a query depends on gains as well.
 */
static uint64
harmless_changes(const TagEntry *definition)
{
	switch (txc_tag_class(definition->tag))
	{
		case CLASS_CONSTRAINTS:
			return MASK_HAS_NEW_PARTITION;
		case CLASS_GRANTS:
			return MASK_ALL;
		case CLASS_FUNCTION:
			return MASK_ANY_GRANTEE;
		case CLASS_ROLE:
			return (definition->mask & MASK_MEMBERSHIP_GAINED) != 0 ? 0 : MASK_MEMBERSHIP_LOST;
		default:
			return 0;
	}
}

/* Is a read of this wrong at the entered pin, as of the last txc_ddl_log_catch_up? */
bool
txc_ddl_log_conflicts_with(const TagEntry *definition)
{
	if (txc_tag_class(definition->tag) == CLASS_RELATION &&
		(txc_ddl_log_missed(txc_object_tag(CLASS_CONSTRAINTS, definition->tag >> 32)) & MASK_REWRITTEN) != 0)
		return true;
	return (txc_ddl_log_missed(definition->tag) & definition->mask & ~harmless_changes(definition)) != 0;
}

/* Has DDL on one of these TagEntries, or on everything, ended since the entered pin? */
bool
txc_ddl_log_conflicts(List *definitions)
{
	ListCell   *cell;

	if (!txc_ddl_log_catch_up())
		return false;
	foreach(cell, definitions)
		if (txc_ddl_log_conflicts_with(lfirst(cell)))
			return true;
	return txc_ddl_log_missed(TAG_EVERYTHING) != 0;
}
