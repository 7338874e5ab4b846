/*
 * mip.c
 *		Sibling transactions (Multi-Instance Precommit): loads the extension, and
 *		routes the two-phase commands of instances.  See docs/siblings.md.
 */
#include "postgres.h"

#include "access/sibling.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/guc.h"

#include "instance.h"
#include "settle.h"
#include "shadow.h"
#include "stop.h"

PG_MODULE_MAGIC;

void		_PG_init(void);

static ProcessUtility_hook_type next_utility;

static PlannedStmt *
routed_prepare(PlannedStmt *plan)
{
	const char *gid = castNode(TransactionStmt, plan->utilityStmt)->gid;

	/* In a failed transaction, PREPARE rolls back. */
	if (IsAbortedTransactionBlockState())
		return plan;
	if (mip_is_instance())
	{
		plan = copyObject(plan);
		castNode(TransactionStmt, plan->utilityStmt)->gid = mip_before_prepare(gid);
	}
	else if (strcmp(gid, "mip") == 0 || strncmp(gid, SIBLING_GID_PREFIX, strlen(SIBLING_GID_PREFIX)) == 0)
		ereport(ERROR,
				errcode(ERRCODE_RESERVED_NAME),
				errmsg("transaction identifier \"%s\" is reserved for instances", gid),
				errhint("Call mip.begin() first, or choose another identifier."));
	return plan;
}

static void
on_utility(PlannedStmt *plan, const char *text, bool read_only_tree, ProcessUtilityContext context,
		   ParamListInfo params, QueryEnvironment *environment, DestReceiver *dest, QueryCompletion *completion)
{
	ProcessUtility_hook_type run = next_utility ? next_utility : standard_ProcessUtility;
	TransactionStmt *command = IsA(plan->utilityStmt, TransactionStmt) ? (TransactionStmt *) plan->utilityStmt : NULL;
	Oid			user;
	int			security;

	if (mip_is_instance())
		mip_check_utility(plan->utilityStmt);
	if (command != NULL)
		mip_stop_check_command(command);
	if (command != NULL && command->kind == TRANS_STMT_PREPARE)
		plan = routed_prepare(plan);
	else if (command != NULL && command->gid != NULL)
	{
		bool		commits = command->kind == TRANS_STMT_COMMIT_PREPARED;

		PreventInTransactionBlock(context == PROCESS_UTILITY_TOPLEVEL, commits ? "COMMIT PREPARED" : "ROLLBACK PREPARED");
		GetUserIdAndSecContext(&user, &security);
		sibling_commit_is_ready = mip_before_finish(command->gid, commits);
		PG_TRY();
		{
			run(plan, text, read_only_tree, context, params, environment, dest, completion);
		}
		PG_FINALLY();
		{
			sibling_commit_is_ready = false;
			SetUserIdAndSecContext(user, security);
		}
		PG_END_TRY();
		return;
	}
	run(plan, text, read_only_tree, context, params, environment, dest, completion);
}

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("mip must be loaded when the server starts"),
				errhint("Add mip to shared_preload_libraries, and restart the server."));
	mip_instance_init();
	mip_stop_init();
#ifdef MIP_CRASH_POINTS
	DefineCustomIntVariable("mip.crash_after_stamps", "Kills the backend after so many stamps.", NULL,
							&mip_crash_after_stamps, -1, -1, INT_MAX, PGC_SUSET, 0, NULL, NULL, NULL);
#endif
	MarkGUCPrefixReserved("mip");
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
}
