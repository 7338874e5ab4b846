/*
 * exclusive.c
 *		Makes way for commands that need a database to themselves.
 *
 * Dropping, renaming, moving or copying a database fails if another process is in it, and
 * FORCE fails if the caller may not end that process.  Neither a pin holder nor a feed
 * would be there without TxCache.  So while such a command runs, the holders belong to no
 * database (see holder.c), and feeds leave if nobody else is in the way.  A command that
 * fails has cost no pin, so it does not matter who may try one.
 *
 * Each era counts the commands under way.  A backend adds itself to every count, holding
 * one era's lock at a time, and takes itself off when the command or its transaction ends.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/procarray.h"
#include "tcop/utility.h"

#include "pins/era.h"
#include "pins/era_lifecycle.h"
#include "pins/exclusive.h"
#include "pins/holder.h"

static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_object_access;

static bool is_running;
static Oid	dropped;

static bool
is_exclusive(Node *statement)
{
	return IsA(statement, DropdbStmt) || IsA(statement, CreatedbStmt) ||
		IsA(statement, AlterDatabaseStmt) ||
		(IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_DATABASE);
}

/* Tells every era, since the database is known only once the command has locked it. */
static void
set_running(bool running)
{
	if (running == is_running)
		return;
	is_running = running;
	for (int i = 0; i < txc_max_databases; i++)
	{
		Era		   *era = txc_era_at(i);

		txc_era_lock_exclusive(era);
		era->exclusive_commands += running ? 1 : -1;
		txc_holder_place(era);
		txc_era_unlock(era);
	}
}

static void
on_utility(PlannedStmt *plan, const char *text, bool read_only_tree,
		   ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
		   DestReceiver *dest, QueryCompletion *completion)
{
	bool		exclusive = is_exclusive(plan->utilityStmt);

	if (exclusive)
	{
		dropped = InvalidOid;
		set_running(true);
	}
	(next_utility ? next_utility : standard_ProcessUtility)
		(plan, text, read_only_tree, context, params, environment, dest, completion);
	if (exclusive)
	{
		txc_era_end(dropped);
		set_running(false);
	}
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int sub_object, void *argument)
{
	if (next_object_access)
		next_object_access(access, catalog, object, sub_object, argument);
	if (access == OAT_DROP && catalog == DatabaseRelationId)
		dropped = object;
}

/* For a command that has failed, even fatally. */
static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_ABORT || event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE)
		set_running(false);
}

void
txc_exclusive_init(void)
{
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	RegisterXactCallback(on_transaction_event, NULL);
}

/* Asks for the lock that a new session would need. */
static bool
is_database_locked(void)
{
	LOCKTAG		tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
	if (LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, false);
	return false;
}

/* Called by each poll.  They come at least once a second, and the command waits for five. */
void
txc_exclusive_end_feed_if_in_the_way(void)
{
	Era		   *era = txc_era_find(MyDatabaseId);
	List	   *feeds;

	if (era == NULL || era->exclusive_commands == 0 || !is_database_locked())
		return;
	feeds = list_make1_int(MyProcPid);
	LWLockAcquire(era->lock, LW_SHARED);
	for (int i = 0; i < era->nleases; i++)
		if (era->leases[i].pid != 0)
			feeds = list_append_unique_int(feeds, era->leases[i].pid);
	txc_era_unlock(era);

	if (CountDBBackends(MyDatabaseId) <= list_length(feeds))
		ereport(FATAL,
				errcode(ERRCODE_ADMIN_SHUTDOWN),
				errmsg("terminating txcache's feed, because a command needs the database to itself"));
}
