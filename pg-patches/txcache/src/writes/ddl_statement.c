/*
 * ddl_statement.c
 *		Watches utility statements for what the catalogs will not show.
 *
 * The catalogs show only that a table has new storage, and not that it has the same rows,
 * as after VACUUM, CLUSTER or a rewrite by ALTER TABLE.  Nor do they show that a column was
 * given new values of the type that it had, or that a prepared transaction was finished.
 * So we watch the statements.  All state here is the backend's own.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "tags/object.h"
#include "writes/ddl_changes.h"
#include "writes/ddl_statement.h"

/* What the running statement does to a table, from least to most. */
typedef enum Alteration
{
	NOT_ALTER_TABLE,
	KEEPS_VALUES,				/* but for those of a column whose definition changes */
	COMPUTES_COLUMNS,			/* by USING, here and in the parent alike */
	COMPUTES_ANYTHING			/* maybe in one partition, whose readers name its parent's columns */
} Alteration;

static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_object_access;

static Alteration running;
static List *altered;			/* OIDs of tables, until the transaction ends */
static bool finished_prepared;

/* VACUUM and CLUSTER, which may commit midway, copy rows in a way that old snapshots can see. */
static bool reorganizing;
static bool only_reorganized;

static Alteration
alteration_of(Node *statement)
{
	Alteration	most = KEEPS_VALUES;
	ListCell   *cell;

	if (!IsA(statement, AlterTableStmt))
		return NOT_ALTER_TABLE;
	foreach(cell, ((AlterTableStmt *) statement)->cmds)
	{
		AlterTableCmd *command = lfirst(cell);

		if (SETS_EXPRESSION(command))
			return COMPUTES_ANYTHING;
		if (command->subtype == AT_AlterColumnType && ((ColumnDef *) command->def)->raw_default != NULL)
			most = COMPUTES_COLUMNS;
	}
	return most;
}

static bool
finishes_prepared(Node *statement)
{
	return IsA(statement, TransactionStmt) &&
		(((TransactionStmt *) statement)->kind == TRANS_STMT_COMMIT_PREPARED ||
		 ((TransactionStmt *) statement)->kind == TRANS_STMT_ROLLBACK_PREPARED);
}

static void
on_utility(PlannedStmt *plan, const char *text, bool read_only_tree,
		   ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
		   DestReceiver *dest, QueryCompletion *completion)
{
	Node	   *statement = plan->utilityStmt;
	Alteration	outer = running;
	bool		finishing = finishes_prepared(statement);

	running = alteration_of(statement);
	reorganizing = (IsA(statement, VacuumStmt) || IsA(statement, ClusterStmt)) &&
		context == PROCESS_UTILITY_TOPLEVEL && !IsTransactionBlock() &&
		!TransactionIdIsValid(GetTopTransactionIdIfAny());
	only_reorganized = false;
	PG_TRY();
	{
		(next_utility ? next_utility : standard_ProcessUtility)
			(plan, text, read_only_tree, context, params, environment, dest, completion);
		only_reorganized = reorganizing;
	}
	PG_FINALLY();
	{
		running = outer;
		reorganizing = false;
	}
	PG_END_TRY();
	finished_prepared |= finishing;
}

static void
on_altered(Oid relid, AttrNumber attnum)
{
	MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);

	altered = list_append_unique_oid(altered, relid);
	MemoryContextSwitchTo(outer);
	if (running == COMPUTES_ANYTHING)
		txc_ddl_touch(relid);
	else if (running == COMPUTES_COLUMNS && attnum > 0 && txc_is_lasting_relation(relid))
		txc_change_column(relid, attnum);
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int sub_object, void *argument)
{
	if (next_object_access)
		next_object_access(access, catalog, object, sub_object, argument);

	/* The same transaction may alter it too. */
	if (access == OAT_TRUNCATE)
		txc_ddl_touch(object);
	else if (access == OAT_POST_ALTER && catalog == RelationRelationId && running != NOT_ALTER_TABLE)
		on_altered(object, sub_object);

	/* NO INHERIT need not send an invalidation message for either table.  ATTACH and DETACH do. */
	if (access == OAT_POST_ALTER && catalog == InheritsRelationId &&
		get_rel_relkind(((ObjectAccessPostAlter *) argument)->auxiliary_id) != RELKIND_PARTITIONED_TABLE)
		txc_ddl_touch(((ObjectAccessPostAlter *) argument)->auxiliary_id);
}

/* If so, new storage has the rows of the old, but for the changes that have been recorded here. */
bool
txc_was_altered(Oid relid)
{
	return list_member_oid(altered, relid) && get_rel_relkind(relid) == RELKIND_RELATION;
}

/* Is this transaction a VACUUM or a CLUSTER and nothing else, so that new storage has the old rows? */
bool
txc_ddl_only_reorganizes(void)
{
	return reorganizing || only_reorganized;
}

/* Did this transaction run COMMIT PREPARED or ROLLBACK PREPARED? */
bool
txc_ddl_finished_prepared(void)
{
	return finished_prepared;
}

/* Called at the end of each transaction, which may be in the middle of a VACUUM or a CLUSTER. */
void
txc_ddl_statement_forget(void)
{
	only_reorganized = finished_prepared = false;
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE || event == XACT_EVENT_ABORT)
		altered = NIL;
}

void
txc_ddl_statement_init(void)
{
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	RegisterXactCallback(on_transaction_event, NULL);
}
