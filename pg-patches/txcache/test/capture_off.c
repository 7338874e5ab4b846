/*
 * capture_off.c
 *		For tests: switches write capture off while the extension believes it on.
 *
 * Preloaded before txcache, it remembers the heap's own callbacks.  It puts them
 * back in each backend that calls capture_off(), and there wipes the statistics by
 * which txcache would find the writes all the same.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <unistd.h>

#include "access/tableam.h"
#include "access/xact.h"
#include "fmgr.h"
#include "utils/pgstat_internal.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);
PG_FUNCTION_INFO_V1(capture_off);

static TableAmRoutine original;

void
_PG_init(void)
{
	original = *GetHeapamTableAmRoutine();
}

static void
wipe_statistics(XactEvent event, void *unused)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
		return;
	for (PgStat_TableXactStatus *own = pgstat_get_xact_stack_level(1)->first; own; own = own->next)
		own->tuples_inserted = own->tuples_updated = own->tuples_deleted = 0;
}

Datum
capture_off(PG_FUNCTION_ARGS)
{
	TableAmRoutine *routine = unconstify(TableAmRoutine *, GetHeapamTableAmRoutine());
	uintptr_t	page = (uintptr_t) routine & ~((uintptr_t) sysconf(_SC_PAGESIZE) - 1);

	if (mprotect((void *) page, (uintptr_t) (routine + 1) - page, PROT_READ | PROT_WRITE) != 0)
		elog(ERROR, "could not unprotect the heap access method: %m");
	*routine = original;
	RegisterXactCallback(wipe_statistics, NULL);
	PG_RETURN_VOID();
}
