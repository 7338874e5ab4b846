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

#include "portability/instr_time.h"

#include "pins/era.h"

int			txc_max_databases;
EraDirectory *txc_directory;

/* Monotonic, so that setting the clock neither ends nor prolongs a lease. */
int64
txc_now_ms(void)
{
	instr_time	now;

	INSTR_TIME_SET_CURRENT(now);
	return (int64) INSTR_TIME_GET_MILLISEC(now);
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
