/*
 * ddl.c
 *		Publishes a transaction's changes to definitions, in the DDL log and the feeds.
 *
 * DDL is published twice.  A commit becomes visible a moment before other backends
 * are told to reload their catalogs, and DDL that takes no lock (a replaced
 * function) lets a reader use the old definition at a new pin.  The second time
 * comes after they have been told, and ends such results.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "pins/ddl_log.h"
#include "pins/era.h"
#include "pins/feed.h"
#include "tags/object.h"
#include "writes/ddl.h"
#include "writes/ddl_alter.h"
#include "writes/ddl_catalog.h"
#include "writes/ddl_changes.h"
#include "writes/ddl_temporary.h"

static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_object_access;

static bool finished_prepared;
static const TagSet *published;	/* to be published again after commit, or NULL */

/* VACUUM and CLUSTER, which may commit midway, copy rows in a way that old snapshots can see. */
static bool reorganizing;
static bool only_reorganized;

/* NO INHERIT need not send an invalidation message for either table.  ATTACH and DETACH do. */
static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int sub_object, void *argument)
{
	if (next_object_access)
		next_object_access(access, catalog, object, sub_object, argument);

	if (access == OAT_POST_ALTER && catalog == InheritsRelationId &&
		get_rel_relkind(((ObjectAccessPostAlter *) argument)->auxiliary_id) != RELKIND_PARTITIONED_TABLE)
		txc_ddl_touch(((ObjectAccessPostAlter *) argument)->auxiliary_id);
}

static void
announce_in(Oid database, Oid origin, const TagSet *set, FullTransactionId xid)
{
	static TagEntry news[TAG_SET_CAPACITY];
	int			count = 0;
	Era		   *era;

	for (int i = 0; i < set->count; i++)
	{
		TagEntry	change = set->entries[i];

		if (txc_tag_class(change.tag) == CLASS_CONSTRAINTS)
			change.mask &= MASK_LOSSES | MASK_HAS_NEW_PARTITION;
		if (database == origin || change.note == NOTE_EVERYWHERE)
			news[count++] = change;
	}
	if (count > 0 && (era = txc_era_lock(database, LW_EXCLUSIVE)) != NULL)
	{
		txc_feed_publish(era, xid, news, count);
		LWLockRelease(era->lock);
	}
}

static void
announce(Oid origin, const TagSet *set, FullTransactionId xid)
{
	for (int i = 0; i < txc_max_databases; i++)
		announce_in(txc_era_at(i)->database, origin, set, xid);
}

/* PostgreSQL itself discards the plans of a relation that has changed.  Cannot fail. */
static void
announce_again(Oid origin, const TagSet *set)
{
	bool		outdates_plans = false;
	bool		everywhere = false;

	for (int i = 0; i < set->count; i++)
	{
		outdates_plans |= set->entries[i].tag == TAG_EVERYTHING ||
			txc_tag_class(set->entries[i].tag) != CLASS_RELATION;
		everywhere |= set->entries[i].note == NOTE_EVERYWHERE;
	}
	if (outdates_plans)
		txc_ddl_log_advance_generation(everywhere ? InvalidOid : origin);
	announce(origin, set, InvalidFullTransactionId);
}

static void
announce_finished_prepared(void)
{
	static TagSet finished;
	Oid			origin;

	while (txc_ddl_log_take_finished(&origin, &finished))
		announce_again(origin, &finished);
}

/* Logical replication's workers finish prepared transactions without a statement. */
static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT && (finished_prepared || MyBackendType != B_BACKEND))
		announce_finished_prepared();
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
	bool		finishing = finishes_prepared(statement);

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
		reorganizing = false;
	}
	PG_END_TRY();
	finished_prepared |= finishing;
}

void
txc_ddl_init(void)
{
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	RegisterXactCallback(on_transaction_event, NULL);
	txc_alter_init();
	txc_temporary_init();
}

/* Called just before commit or prepare, with the transaction's locks still held. */
void
txc_ddl_publish(FullTransactionId xid, bool preparing)
{
	const TagSet *changes;

	txc_compare_catalogs(reorganizing || only_reorganized);
	changes = txc_ddl_changes_finish();
	if (changes->count == 0)
		return;

	if (preparing)
		announce_finished_prepared();
	txc_ddl_log_append(xid, changes, preparing);
	announce(MyDatabaseId, changes, xid);
	published = preparing ? NULL : changes;
}

/* Called after commit, once other backends have been told.  Cannot fail. */
void
txc_ddl_publish_again(void)
{
	if (published != NULL)
		announce_again(MyDatabaseId, published);
}

/* Did this transaction run COMMIT PREPARED or ROLLBACK PREPARED? */
bool
txc_ddl_finished_prepared(void)
{
	return finished_prepared;
}

void
txc_ddl_forget(void)
{
	txc_ddl_changes_forget();
	only_reorganized = finished_prepared = false;
	published = NULL;
}
