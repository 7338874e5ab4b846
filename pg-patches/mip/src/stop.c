/*
 * stop.c
 *		Rolls back running instances, and leaves their sessions alive.
 *
 * The stopper holds the family's stop lock, and interrupts each instance's backend.
 * That acts only if it is, at that moment, in an instance of a family whose stop lock
 * is held.  So an interrupt that comes late does nothing to the session's next
 * transaction.  The stopper also holds the mutex, so none escapes by preparing.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/procsignal.h"
#include "storage/sinvaladt.h"
#include "utils/backend_status.h"
#include "utils/timeout.h"

#include "compat.h"
#include "stop.h"

/* A backend whose client has stalled in the middle of a command cannot roll back. */
#define GRACE_MILLISECONDS 1000

#define STOPPED_MESSAGE "this instance was stopped in favour of another"

/* Of the stopper. */
static volatile PGPROC *awaited;
static LocalTransactionId awaited_xid;

/* Of the instance. */
static const Family *own_family;
static bool must_stop;

/* The transaction block has failed without an error, and the client has not left it yet. */
static bool was_stopped_idle;

/* Runs in a signal handler too, and so takes no lock. */
static void
end_awaited_session(void)
{
	int			pid = awaited->pid;

	if (pid != 0 && PROC_LOCAL_XID(awaited) == awaited_xid)
		(void) kill(pid, SIGTERM);
}

static void
await_rollback(VirtualTransactionId instance)
{
	static TimeoutId grace = MAX_TIMEOUTS;

	if (grace == MAX_TIMEOUTS)
		grace = RegisterTimeout(USER_TIMEOUT, end_awaited_session);
	awaited = ProcNumberGetProc(PROC_NUMBER(instance));
	awaited_xid = instance.localTransactionId;
	if (awaited == NULL)
		return;
	enable_timeout_after(grace, GRACE_MILLISECONDS);
	PG_TRY();
	{
		(void) VirtualXactLock(instance, true);
	}
	PG_FINALLY();
	{
		/* A caller whose lock_timeout is shorter than the grace must get its way too. */
		disable_timeout(grace, false);
		end_awaited_session();
	}
	PG_END_TRY();
}

void
mip_stop_running(const Family *family)
{
	int			count;
	VirtualTransactionId *running = mip_family_running(family, &count);

	if (count == 0)
		return;
	mip_family_set_stopping(family, true);
	for (int i = 0; i < count; i++)
	{
		int			pid = mip_process_of(running[i]);

		/* An instance has no workers, so this does nothing but raise an interrupt. */
		if (pid != 0)
			(void) SendProcSignal(pid, PROCSIG_PARALLEL_MESSAGE, PROC_NUMBER(running[i]));
	}
	for (int i = 0; i < count; i++)
		await_rollback(running[i]);
	mip_family_set_stopping(family, false);
}

void
mip_stop_watch(const Family *family)
{
	own_family = family;
	must_stop = false;
}

static void
interrupted(bool can_fail)
{
	must_stop = own_family != NULL && mip_family_is_stopping(own_family);
	if (!must_stop)
		return;

	/* A savepoint or an exception handler may catch the error, so it comes again. */
	InterruptPending = true;
	if (can_fail)
	{
		LockErrorCleanup();
		ereport(ERROR, errcode(ERRCODE_MIP_STOPPED), errmsg(STOPPED_MESSAGE));
	}
}

/* The block stays failed, so that nothing more of the work can run outside it. */
static void
between_commands(void)
{
	MemoryContext reader = CurrentMemoryContext;

	if (!must_stop)
		return;
	HOLD_INTERRUPTS();
	while (IsSubTransaction())
		RollbackAndReleaseCurrentSubTransaction();
	AbortCurrentTransaction();
	was_stopped_idle = IsAbortedTransactionBlockState();
	pgstat_report_activity(STATE_IDLEINTRANSACTION_ABORTED, NULL);
	MemoryContextSwitchTo(reader);
	RESUME_INTERRUPTS();
}

static void
explain_abort(void)
{
	if (was_stopped_idle)
	{
		errcode(ERRCODE_MIP_STOPPED);
		errmsg(STOPPED_MESSAGE);
	}
}

/* These commands are let into a failed block, where PREPARE would roll back with no error. */
void
mip_stop_check_command(const TransactionStmt *command)
{
	if (was_stopped_idle && (command->kind == TRANS_STMT_PREPARE || command->kind == TRANS_STMT_ROLLBACK_TO))
		ereport(ERROR, errcode(ERRCODE_MIP_STOPPED), errmsg(STOPPED_MESSAGE));
	was_stopped_idle = false;
}

void
mip_stop_init(void)
{
	static const SiblingStopHooks hooks = {
		.interrupted = interrupted,
		.between_commands = between_commands,
		.explain_abort = explain_abort
	};

	sibling_stop_hooks = &hooks;
}
