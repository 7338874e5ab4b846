/*
 * ddl_alter.c
 *		Tells a rewrite by ALTER TABLE, which keeps the rows, from other new storage.
 *
 * The catalogs show only that a table has new storage.  Nor do they show that a column
 * was given new values of the type that it had.  So we watch the statements.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "tags/object.h"
#include "writes/ddl_alter.h"
#include "writes/ddl_changes.h"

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

static void
on_utility(PlannedStmt *plan, const char *text, bool read_only_tree,
		   ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
		   DestReceiver *dest, QueryCompletion *completion)
{
	Alteration	outer = running;

	running = alteration_of(plan->utilityStmt);
	PG_TRY();
	{
		(next_utility ? next_utility : standard_ProcessUtility)
			(plan, text, read_only_tree, context, params, environment, dest, completion);
	}
	PG_FINALLY();
	{
		running = outer;
	}
	PG_END_TRY();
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
}

/* If so, new storage has the rows of the old, but for the changes that have been recorded here. */
bool
txc_was_altered(Oid relid)
{
	return list_member_oid(altered, relid) && get_rel_relkind(relid) == RELKIND_RELATION;
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE || event == XACT_EVENT_ABORT)
		altered = NIL;
}

void
txc_alter_init(void)
{
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	RegisterXactCallback(on_transaction_event, NULL);
}
