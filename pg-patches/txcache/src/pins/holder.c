/*
 * holder.c
 *		The background worker whose xmin keeps VACUUM away from leased pins.
 *
 * Horizons are per database, so each era has its own holder.  It runs no
 * transaction, and others set its xmin.  It leaves soon after the last subscriber,
 * well inside the five seconds that DROP DATABASE waits.  Without a holder no pin
 * is leased, which costs hits and nothing else.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "pins/lease.h"

#define TICK_MS			100
#define LINGER_MS		1500
#define STARTUP_WAIT_MS 1000
#define RELAUNCH_MS		2000

PGDLLEXPORT void txcache_holder_main(Datum database);

static void
nap(int ms)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, ms,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static void
resign(int code, Datum argument)
{
	Era		   *era = (Era *) DatumGetPointer(argument);

	LWLockReleaseAll();
	LWLockAcquire(era->lock, LW_EXCLUSIVE);
	era->oldest_pin = era->next_pin;
	txc_lease_settle(era);
	era->holder = NULL;
	era->holder_requested_at_ms = 0;
	LWLockRelease(era->lock);
}

void
txcache_holder_main(Datum database)
{
	Era		   *era;
	bool		needed = true;

	pqsignal(SIGTERM, die);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);

	era = txc_era_lock(MyDatabaseId, LW_EXCLUSIVE);
	if (era == NULL)
		return;
	if (era->holder != NULL)
		needed = false;
	else
	{
		before_shmem_exit(resign, PointerGetDatum(era));
		era->holder = MyProc;
	}
	LWLockRelease(era->lock);

	while (needed)
	{
		nap(TICK_MS);
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
		LWLockAcquire(era->lock, LW_EXCLUSIVE);
		txc_lease_settle(era);
		needed = era->nleases > 0 || txc_now_ms() - era->subscribed_at_ms < LINGER_MS;
		LWLockRelease(era->lock);
	}
}

static bool
register_worker(void)
{
	BackgroundWorker worker = {
		.bgw_name = "txcache holder",
		.bgw_type = "txcache holder",
		.bgw_library_name = "txcache",
		.bgw_function_name = "txcache_holder_main",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId)
	};

	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

/* Starts this database's holder if it has none, and gives it a moment to arrive. */
void
txc_holder_launch(void)
{
	static bool complained = false;
	Era		   *era = txc_era_find(MyDatabaseId);
	int64		now = txc_now_ms();
	bool		due;

	if (era == NULL || era->holder != NULL)
		return;

	LWLockAcquire(era->lock, LW_EXCLUSIVE);
	due = era->holder_requested_at_ms == 0 || now - era->holder_requested_at_ms > RELAUNCH_MS;
	if (due)
		era->holder_requested_at_ms = now;
	LWLockRelease(era->lock);
	if (!due)
		return;

	if (register_worker())
	{
		while (era->holder == NULL && txc_now_ms() - now < STARTUP_WAIT_MS)
			nap(1);
	}
	else if (!complained)
	{
		complained = true;
		ereport(WARNING,
				errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("txcache cannot lease pins, because no background worker is free"),
				errhint("Raise max_worker_processes by one for each database that uses txcache."));
	}
}
