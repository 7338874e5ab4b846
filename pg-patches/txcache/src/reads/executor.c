/*
 * executor.c
 *		Follows the statements that are pinned or live, and reports after each.
 *
 * Queries that functions run add to the report of the statement that called them.  After
 * any other of the client's statements, it is told what its transaction has written.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"

#include "compat.h"
#include "pins/enter.h"
#include "pins/live.h"
#include "reads/executor.h"
#include "reads/live_report.h"
#include "reads/plan_notes.h"
#include "reads/query.h"
#include "reads/report.h"
#include "reads/statement.h"
#include "writes/uncommitted.h"

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ProcessUtility_hook_type next_utility;

/* Counts calls of txcache.enter, whose own statement has nothing to report. */
static uint64 entries;

/* How many of the calls below are under way. */
static int	depth;

/* Compared, and never followed. */
static QueryDesc *live_query;

/* Makes a call, and in a pin notes a refused write before a function can swallow the error. */
#define NESTED(call) \
	do { \
		depth++; \
		PG_TRY(); \
		{ \
			call; \
		} \
		PG_CATCH(); \
		{ \
			depth--; \
			if (txc_is_pinned() && geterrcode() == ERRCODE_READ_ONLY_SQL_TRANSACTION) \
				txc_report_refused_write(); \
			PG_RE_THROW(); \
		} \
		PG_END_TRY(); \
		depth--; \
	} while (0)

static bool
is_tracked(void)
{
	return txc_is_pinned() || txc_is_live();
}

/* The planner and deferred triggers run queries too, but in no portal of the client's. */
static bool
is_clients(QueryDesc *query)
{
	return depth == 0 && ActivePortal != NULL && query->dest->mydest != DestSPI;
}

/* Its triggers fire in ExecutorFinish, which follows at once. */
static bool
modifies(QueryDesc *query)
{
	return query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
}

static void
after_clients_statement(void)
{
	txc_live_report_between_statements();
	if (txc_is_pinned())
		txc_uncommitted_withdraw();
	else
		txc_uncommitted_announce();
}

static void
on_start(QueryDesc *query, int flags)
{
	/* Ending a savepoint in which the pin was entered undoes this. */
	if (txc_is_pinned())
		XactReadOnly = true;
	else if (depth == 0)
	{
		txc_live_end();
		if (is_clients(query) && txc_asks_for_report(query->sourceText) && txc_live_report_begin())
		{
			live_query = query;
			if (IsTransactionBlock())
				txc_uncommitted_request();
		}
	}

	NESTED((next_start ? next_start : standard_ExecutorStart) (query, flags));

	txc_plan_notes_nested(query->plannedstmt);
	if (is_tracked() && (flags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
		txc_query_track(query);
}

static void
on_run(EXECUTOR_RUN_PARAMS)
{
	uint64		entries_before = entries;
	CommandDest dest = query->dest->mydest;

	/* Another portal has come between a live statement's start and its run. */
	if (depth == 0 && query != live_query)
		txc_live_end();

	NESTED((next_run ? next_run : standard_ExecutorRun) (EXECUTOR_RUN_ARGS));

	if (is_tracked() && entries == entries_before)
	{
		txc_query_report(query);
		if (txc_is_live() && depth == 0)
			txc_live_report_send();
		else if (txc_is_pinned() && (dest == DestRemote || dest == DestRemoteExecute))
		{
			txc_statement_finish();
			txc_report_send();
		}
	}
	if (is_clients(query) && !modifies(query))
		after_clients_statement();
}

static void
on_finish(QueryDesc *query)
{
	NESTED((next_finish ? next_finish : standard_ExecutorFinish) (query));

	/* By now any other query may have lost its receiver, as a held cursor has. */
	if (modifies(query) && is_clients(query))
		after_clients_statement();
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
on_utility(PlannedStmt *plan, const char *text, bool read_only_tree, ProcessUtilityContext context,
		   ParamListInfo params, QueryEnvironment *environment, DestReceiver *dest,
		   QueryCompletion *completion)
{
	bool		is_top = context == PROCESS_UTILITY_TOPLEVEL;
	bool		controls_transaction = IsA(plan->utilityStmt, TransactionStmt);
	bool		rolls_back = controls_transaction &&
		((TransactionStmt *) plan->utilityStmt)->kind == TRANS_STMT_ROLLBACK_TO;
	bool		reported;

	if (is_top)
		txc_live_end();
	reported = is_tracked() && !is_silent(plan->utilityStmt);
	if (reported)
	{
		XactReadOnly |= txc_is_pinned();
		txc_spoil("runs %s", GetCommandTagName(CreateCommandTag(plan->utilityStmt)));
	}

	NESTED((next_utility ? next_utility : standard_ProcessUtility)
		   (plan, text, read_only_tree, context, params, environment, dest, completion));

	if (reported && txc_is_pinned() && is_top)
	{
		txc_statement_finish();
		txc_report_utility();
	}
	if (is_top && !controls_transaction)
		after_clients_statement();
	else if (is_top)
		txc_live_report_between_statements();
	/* Settings are restored only after we have seen the statement. */
	if (rolls_back)
		txc_uncommitted_withdraw();
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE || event == XACT_EVENT_ABORT)
	{
		txc_live_report_between_transactions();
		txc_uncommitted_forget();
	}
}

/* What a failed query had read is lost, and may be why it failed. */
static void
on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
						void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && is_tracked())
		txc_spoil("catches an error");
}

void
txc_executor_init(void)
{
	next_start = ExecutorStart_hook;
	ExecutorStart_hook = on_start;
	next_run = ExecutorRun_hook;
	ExecutorRun_hook = on_run;
	next_finish = ExecutorFinish_hook;
	ExecutorFinish_hook = on_finish;
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	txc_live_report_init();
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

/* Starts afresh in a pin.  Returns the number of the last report. */
uint64
txc_executor_entered(void)
{
	entries++;
	txc_live_end();
	txc_plan_notes_enter();
	txc_statement_restart();
	return txc_report_restart();
}
