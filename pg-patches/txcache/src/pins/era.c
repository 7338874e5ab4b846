/*
 * era.c
 *		Finds a database's era, and locks it.
 *
 * The eras are a fixed array, which shmem.c lays out and era_lifecycle.c hands to
 * databases.  A slot can pass to another database whenever its lock is not held.  So a
 * lookup scans without a lock, and checks the slot's database again once it has locked it.
 * Whoever lets go of the lock and needs the same era afterwards compares its id.
 */
#include "postgres.h"

#include <time.h>

#include "miscadmin.h"

#include "pins/era.h"

int			txc_max_databases;
EraDirectory *txc_directory;

static int64
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64CONST(1000000000) + now.tv_nsec;
}

/* Monotonic, so that setting the clock neither ends nor prolongs a lease. */
int64
txc_now_ms(void)
{
	return now_ns() / 1000000;
}

/* For the directory's secret, and an era's id and seal. */
void
txc_draw_random(void *target, size_t size)
{
	if (!pg_strong_random(target, size))
		elog(ERROR, "txcache could not draw a random number");
}

Era *
txc_era_at(int index)
{
	return txc_directory->eras[index];
}

/* Takes no lock, so the era may end at any moment; its memory stays mapped. */
Era *
txc_era_find(Oid database)
{
	for (int i = 0; i < txc_max_databases; i++)
		if (txc_directory->eras[i]->database == database)
			return txc_directory->eras[i];
	return NULL;
}

/* The hold is timed until txc_era_unlock. */
void
txc_era_lock_exclusive(Era *era)
{
	LWLockAcquire(era->lock, LW_EXCLUSIVE);
	era->locked_at_ns = now_ns();
}

/* Returns the database's era, locked, or NULL if it has none. */
Era *
txc_era_lock(Oid database, LWLockMode mode)
{
	Era		   *era = OidIsValid(database) ? txc_era_find(database) : NULL;

	if (era == NULL)
		return NULL;
	if (mode == LW_EXCLUSIVE)
		txc_era_lock_exclusive(era);
	else
		LWLockAcquire(era->lock, mode);
	if (era->database == database)
		return era;
	txc_era_unlock(era);
	return NULL;
}

/* Locks it exclusively if it is free.  Otherwise waits until it is, and returns false. */
bool
txc_era_lock_or_wait(Era *era)
{
	if (!LWLockAcquireOrWait(era->lock, LW_EXCLUSIVE))
		return false;
	era->locked_at_ns = now_ns();
	return true;
}

/* Lets go of the lock in either mode, and counts the time for which it kept all others out. */
void
txc_era_unlock(Era *era)
{
	if (era->locked_at_ns != 0 && LWLockHeldByMeInMode(era->lock, LW_EXCLUSIVE))
	{
		era->lock_holds++;
		era->lock_held_ns += now_ns() - era->locked_at_ns;
		era->locked_at_ns = 0;
	}
	LWLockRelease(era->lock);
}

/* The value of txcache.lock_time. */
const char *
txc_era_show_lock_time(void)
{
	static char text[48];
	Era		   *era = txc_era_lock(MyDatabaseId, LW_SHARED);

	if (era == NULL)
		return "0 0";
	snprintf(text, sizeof(text), UINT64_FORMAT " " UINT64_FORMAT, era->lock_holds, era->lock_held_ns);
	txc_era_unlock(era);
	return text;
}
