/*
 * holder.c
 *		The background worker whose xmin keeps VACUUM away from leased pins.
 *
 * Horizons are per database, so each era has its own holder.  It runs no
 * transaction, and others set its xmin.  It leaves soon after the last subscriber.
 * Without a holder no pin is leased, which costs hits and nothing else.
 *
 * It connects to no database, and only names one in its PGPROC.  So it is not among the
 * sessions that an owner lists and ends, and its settings are the server's own.
 *
 * A worker is the holder for as long as Era.holder points to its PGPROC.  Others write to
 * that PGPROC only under the era's lock and then ProcArrayLock, and the worker clears the
 * pointer under the era's lock before it exits.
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

#include "pins/holder.h"
#include "pins/lease.h"
#include "pins/reload.h"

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
set_database(PGPROC *holder, Oid database, uint8 flags)
{
	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	holder->databaseId = database;
	holder->statusFlags = (holder->statusFlags & ~PROC_AFFECTS_ALL_HORIZONS) | flags;
	ProcGlobal->statusFlags[holder->pgxactoff] = holder->statusFlags;
	LWLockRelease(ProcArrayLock);
}

/* While a command needs some database to itself, the holder is in none, and holds back all. */
void
txc_holder_place(Era *era)
{
	if (era->holder == NULL)
		return;
	if (era->exclusive_commands > 0)
		set_database(era->holder, InvalidOid, PROC_AFFECTS_ALL_HORIZONS);
	else
		set_database(era->holder, era->database, 0);
}

/* Expires every pin.  The process leaves at its next tick. */
void
txc_holder_dismiss(Era *era)
{
	era->oldest_pin = era->next_pin;
	txc_lease_settle(era);
	if (era->holder != NULL)
		set_database(era->holder, InvalidOid, 0);
	era->holder = NULL;
	era->holder_requested_at_ms = 0;

	/* No tick will come to end the leases that have lost their backends. */
	txc_lease_settle(era);
}

static void
resign(int code, Datum argument)
{
	Era		   *era = (Era *) DatumGetPointer(argument);

	LWLockReleaseAll();
	txc_era_lock_exclusive(era);
	if (era->holder == MyProc)
		txc_holder_dismiss(era);
	txc_era_unlock(era);
}

void
txcache_holder_main(Datum database)
{
	Era		   *era;
	bool		needed = true;

	pqsignal(SIGTERM, die);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);

	era = txc_era_lock(DatumGetObjectId(database), LW_EXCLUSIVE);
	if (era == NULL)
		return;
	if (era->holder != NULL)
		needed = false;
	else
	{
		before_shmem_exit(resign, PointerGetDatum(era));
		era->holder = MyProc;
		txc_holder_place(era);
		txc_reload_check_settings(era);
	}
	txc_era_unlock(era);

	while (needed)
	{
		bool		reloading;

		nap(TICK_MS);
		reloading = ConfigReloadPending;
		if (reloading)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
		txc_era_lock_exclusive(era);
		needed = era->holder == MyProc;
		if (needed)
		{
			if (reloading)
				txc_reload_check_settings(era);
			txc_lease_settle(era);
			needed = era->nleases > 0 || txc_now_ms() - era->subscribed_at_ms < LINGER_MS;
		}
		txc_era_unlock(era);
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

	txc_era_lock_exclusive(era);
	due = era->holder_requested_at_ms == 0 || now - era->holder_requested_at_ms > RELAUNCH_MS;
	if (due)
	{
		era->holder_requested_at_ms = now;
		/* The caller has yet to renew its lease, and the holder must not leave before then. */
		era->subscribed_at_ms = now;
	}
	txc_era_unlock(era);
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
