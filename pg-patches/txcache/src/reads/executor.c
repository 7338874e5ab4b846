/*
 * executor.c
 *		Follows the statements of a pinned transaction, and reports after each.
 *
 * Queries that functions run add to the report of the statement that called them.
 * Outside a pin, each hook costs a test or two.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "tcop/utility.h"

#include "compat.h"
#include "pins/enter.h"
#include "reads/executor.h"
#include "reads/plan_notes.h"
#include "reads/query.h"
#include "reads/report.h"
#include "reads/statement.h"

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ProcessUtility_hook_type next_utility;

/* Counts calls of txcache.enter, whose own statement has nothing to report. */
static uint64 entries;

/* Makes a call, and in a pin notes a refused write before a function can swallow the error. */
#define WATCHING_FOR_WRITES(call) \
	do { \
		if (!txc_is_pinned()) \
			call; \
		else \
		{ \
			PG_TRY(); \
			{ \
				call; \
			} \
			PG_CATCH(); \
			{ \
				if (geterrcode() == ERRCODE_READ_ONLY_SQL_TRANSACTION) \
					txc_report_refused_write(); \
				PG_RE_THROW(); \
			} \
			PG_END_TRY(); \
		} \
	} while (0)

static void
on_start(QueryDesc *query, int flags)
{
	/* Ending a savepoint in which the pin was entered undoes this. */
	if (txc_is_pinned())
		XactReadOnly = true;

	WATCHING_FOR_WRITES((next_start ? next_start : standard_ExecutorStart) (query, flags));

	txc_plan_notes_nested(query->plannedstmt);
	if (txc_is_pinned() && (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
		txc_query_track(query);
}

static void
on_run(EXECUTOR_RUN_PARAMS)
{
	uint64		entries_before = entries;
	CommandDest dest = query->dest->mydest;

	WATCHING_FOR_WRITES((next_run ? next_run : standard_ExecutorRun) (EXECUTOR_RUN_ARGS));

	if (!txc_is_pinned() || entries != entries_before)
		return;
	txc_query_report(query);
	if (dest == DestRemote || dest == DestRemoteExecute)
	{
		txc_statement_finish();
		txc_report_send();
	}
}

/* Drivers put these around statements of their own accord. */
static bool
is_silent(Node *statement)
{
	return IsA(statement, DeallocateStmt) ||
		(IsA(statement, TransactionStmt) &&
		 (((TransactionStmt *) statement)->kind == TRANS_STMT_SAVEPOINT ||
		  ((TransactionStmt *) statement)->kind == TRANS_STMT_RELEASE ||
		  ((TransactionStmt *) statement)->kind == TRANS_STMT_COMMIT));
}

static void
on_utility(PlannedStmt *plan, const char *text, bool read_only_tree,
		   ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
		   DestReceiver *dest, QueryCompletion *completion)
{
	bool		reported = txc_is_pinned() && !is_silent(plan->utilityStmt);

	if (reported)
	{
		XactReadOnly = true;
		txc_spoil("runs %s", GetCommandTagName(CreateCommandTag(plan->utilityStmt)));
	}

	WATCHING_FOR_WRITES((next_utility ? next_utility : standard_ProcessUtility)
						(plan, text, read_only_tree, context, params, environment, dest, completion));

	if (reported && txc_is_pinned() && context == PROCESS_UTILITY_TOPLEVEL)
	{
		txc_statement_finish();
		txc_report_utility();
	}
}

/* What a failed query had read is lost, and may be why it failed. */
static void
on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
						void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && txc_is_pinned())
		txc_spoil("catches an error");
}

void
txc_executor_init(void)
{
	next_start = ExecutorStart_hook;
	ExecutorStart_hook = on_start;
	next_run = ExecutorRun_hook;
	ExecutorRun_hook = on_run;
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

/* Starts afresh in a pin.  Returns the number of the last report. */
uint64
txc_executor_entered(void)
{
	entries++;
	txc_plan_notes_enter();
	txc_statement_restart();
	return txc_report_restart();
}
