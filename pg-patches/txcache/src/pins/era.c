/*
 * era.c
 *		Lays out shared memory, and hands it to databases.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/ipc.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "pins/ddl_log.h"
#include "pins/defaults.h"
#include "pins/era.h"
#include "pins/feed.h"
#include "pins/lease.h"
#include "pins/settings.h"
#include "pins/snapshot.h"

#define TRANCHE "txcache"

typedef struct Directory
{
	LWLock	   *lock;			/* held to begin or end an era */
	uint64		secret[2];
	Era		   *eras[FLEXIBLE_ARRAY_MEMBER];
} Directory;

int			txc_max_databases;
int			txc_feed_size;
int			txc_lease_timeout_ms;
int			txc_max_pin_age_ms;

static Directory *directory;
static shmem_request_hook_type next_shmem_request;
static shmem_startup_hook_type next_shmem_startup;

/* Monotonic, so that setting the clock neither ends nor prolongs a lease. */
int64
txc_now_ms(void)
{
	instr_time	now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MILLISEC(now);
}

static Size
directory_size(void)
{
	return offsetof(Directory, eras) + txc_max_databases * sizeof(Era *);
}

static Size
era_size(void)
{
	return CACHELINEALIGN(sizeof(Era) +
						  sizeof(Change) * ((Size) txc_feed_size + txc_pending_capacity()) +
						  sizeof(TransactionId) * ((Size) ENDED_RING_SIZE + txc_max_transactions()));
}

static void
request_memory(void)
{
	if (next_shmem_request)
		next_shmem_request();
	RequestAddinShmemSpace(add_size(mul_size(era_size(), txc_max_databases),
									directory_size() + txc_ddl_log_size() +
									txc_prefixes_size() + txc_defaults_size()));
	RequestNamedLWLockTranche(TRANCHE, 2 + txc_max_databases);
}

static void
draw_random(void *target, size_t size)
{
	if (!pg_strong_random(target, size))
		elog(ERROR, "txcache could not draw a random number");
}

/* Touches little, so that an era costs no resident memory until it begins. */
static void
lay_out_eras(char *memory, LWLockPadded *locks)
{
	for (int i = 0; i < txc_max_databases; i++)
	{
		Era		   *era = (Era *) (memory + i * era_size());

		era->lock = &locks[i].lock;
		era->database = InvalidOid;
		era->holder = NULL;
		era->exclusive_commands = 0;
		era->feed = (Change *) (era + 1);
		era->pending = era->feed + txc_feed_size;
		era->ended = (TransactionId *) (era->pending + txc_pending_capacity());
		era->running = era->ended + ENDED_RING_SIZE;
		directory->eras[i] = era;
	}
}

static void
attach_memory(void)
{
	LWLockPadded *locks = GetNamedLWLockTranche(TRANCHE);
	char	   *eras;
	bool		found;

	if (next_shmem_startup)
		next_shmem_startup();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	directory = ShmemInitStruct("txcache directory", directory_size(), &found);
	eras = ShmemInitStruct("txcache eras", era_size() * txc_max_databases, &found);
	if (!found)
	{
		directory->lock = &locks[0].lock;
		draw_random(directory->secret, sizeof(directory->secret));
		lay_out_eras(eras, locks + 2);
	}
	txc_ddl_log_attach(&locks[1].lock);
	txc_prefixes_attach();
	txc_defaults_attach();
	LWLockRelease(AddinShmemInitLock);

	txc_tag_set_secret(directory->secret);
}

void
txc_era_init(void)
{
	next_shmem_request = shmem_request_hook;
	shmem_request_hook = request_memory;
	next_shmem_startup = shmem_startup_hook;
	shmem_startup_hook = attach_memory;
}

Era *
txc_era_at(int index)
{
	return directory->eras[index];
}

/* Takes no lock, so the era may end at any moment; its memory stays mapped. */
Era *
txc_era_find(Oid database)
{
	for (int i = 0; i < txc_max_databases; i++)
		if (directory->eras[i]->database == database)
			return directory->eras[i];
	return NULL;
}

/* Returns the database's era, locked, or NULL if it has none. */
Era *
txc_era_lock(Oid database, LWLockMode mode)
{
	Era		   *era = OidIsValid(database) ? txc_era_find(database) : NULL;

	if (era == NULL)
		return NULL;
	LWLockAcquire(era->lock, mode);
	if (era->database == database)
		return era;
	LWLockRelease(era->lock);
	return NULL;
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
		if (i >= MaxBackends)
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
		Era		   *era = directory->eras[i];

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

/* Returns this database's era, locked exclusively, or NULL if others hold them all. */
Era *
txc_era_begin(void)
{
	Era		   *era = txc_era_lock(MyDatabaseId, LW_EXCLUSIVE);
	uint64		id;
	uint64		seal[2];

	if (era != NULL)
		return era;

	draw_random(&id, sizeof(id));
	draw_random(seal, sizeof(seal));
	LWLockAcquire(directory->lock, LW_EXCLUSIVE);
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
		era->settings = 0;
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
	LWLockRelease(directory->lock);
	return era;
}

/* Called once a database has been dropped, since its OID may be used again. */
void
txc_era_end(Oid database)
{
	Era		   *era;

	LWLockAcquire(directory->lock, LW_EXCLUSIVE);
	era = txc_era_lock(database, LW_EXCLUSIVE);
	if (era != NULL)
	{
		era->nleases = 0;
		txc_holder_dismiss(era);
		era->database = InvalidOid;
		LWLockRelease(era->lock);
	}
	LWLockRelease(directory->lock);
}
