/*
 * ddl.c
 *		Finds what a transaction's DDL touched, and publishes it.
 *
 * The statement's kind says how far it can reach.  For DDL on relations, the
 * transaction's own relcache invalidations say which ones: PostgreSQL must send one
 * for every change that could alter a plan.  The object access hook adds what is
 * gone by then.
 *
 * DDL is published twice.  A commit becomes visible a moment before other backends
 * are told to reload their catalogs, and DDL that takes no lock (a replaced
 * function) lets a reader use the old definition at a new pin.  The second time
 * comes after they have been told, and ends such results.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "storage/sinval.h"
#include "tcop/utility.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pins/ddl_log.h"
#include "pins/feed.h"
#include "pins/scope.h"
#include "writes/ddl.h"

static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_object_access;

static DdlReach running;		/* of the statements under way, which may commit midway */
static DdlReach reach;			/* of those that this transaction has finished */
static bool names_changed;
static bool finished_prepared;
static bool published;
static DdlRecord record;

void
txc_ddl_touch_everything(bool in_every_database)
{
	reach = Max(reach, in_every_database ? REACH_CLUSTER : REACH_DATABASE);
}

/* False if it was there already, or does not fit. */
static bool
add_relation(Oid relid)
{
	for (int i = 0; i < record.nrelations; i++)
		if (record.relations[i] == relid)
			return false;
	if (record.nrelations == DDL_MAX_RELATIONS)
	{
		txc_ddl_touch_everything(false);
		return false;
	}
	record.relations[record.nrelations++] = relid;
	return true;
}

static void
touch_parents(Oid relid)
{
	Relation	inherits = table_open(InheritsRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(inherits, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		txc_ddl_touch(((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
}

static bool
is_readable_kind(char relkind)
{
	return relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE ||
		relkind == RELKIND_VIEW || relkind == RELKIND_MATVIEW || relkind == RELKIND_FOREIGN_TABLE;
}

/* Records DDL on a relation and its ancestors, unless no cacheable query can read it. */
void
txc_ddl_touch(Oid relid)
{
	if (reach < REACH_DATABASE && is_readable_kind(get_rel_relkind(relid)) &&
		get_rel_persistence(relid) != RELPERSISTENCE_TEMP && add_relation(relid))
		touch_parents(relid);
}

/* A new name can hide its namesakes further down a search path. */
static void
touch_namesakes(Oid relid)
{
	char	   *name = get_rel_name(relid);
	CatCList   *namesakes;

	if (name == NULL || !is_readable_kind(get_rel_relkind(relid)))
		return;
	namesakes = SearchSysCacheList1(RELNAMENSP, CStringGetDatum(name));
	for (int i = 0; i < namesakes->n_members; i++)
	{
		Form_pg_class other = (Form_pg_class) GETSTRUCT(&namesakes->members[i]->tuple);

		if (other->relpersistence == RELPERSISTENCE_TEMP)
			continue;
		if (get_rel_persistence(relid) == RELPERSISTENCE_TEMP)
			txc_scope_make_private();
		else
			txc_ddl_touch(other->oid);
	}
	ReleaseSysCacheList(namesakes);
}

static void
touch_invalidated_relations(void)
{
	SharedInvalidationMessage *messages;
	bool		init_file;
	int			count = xactGetCommittedInvalidationMessages(&messages, &init_file);

	for (int i = 0; i < count && reach < REACH_DATABASE; i++)
	{
		if (messages[i].id != SHAREDINVALRELCACHE_ID)
			continue;
		txc_ddl_touch(messages[i].rc.relId);
		if (names_changed)
			touch_namesakes(messages[i].rc.relId);
	}
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int sub_object, void *argument)
{
	if (next_object_access)
		next_object_access(access, catalog, object, sub_object, argument);

	if (access == OAT_POST_CREATE && catalog == RelationRelationId && sub_object == 0)
	{
		/* EXPLAIN ANALYZE can create a table too.  VACUUM's copies are internal. */
		if (!((ObjectAccessPostCreate *) argument)->is_internal)
		{
			reach = Max(reach, REACH_RELATIONS);
			names_changed = true;
		}
	}
	else if (access == OAT_POST_ALTER && catalog == InheritsRelationId)
		txc_ddl_touch(((ObjectAccessPostAlter *) argument)->auxiliary_id);
	else if (access == OAT_DROP && catalog == RelationRelationId && running != REACH_NOTHING)
		txc_ddl_touch(object);
	else if (access == OAT_DROP && catalog == ProcedureRelationId && running != REACH_NOTHING)
		txc_ddl_touch_everything(false);
}

static void
announce_in(Oid database, const DdlRecord *ddl, FullTransactionId xid)
{
	TagEntry	tags[DDL_MAX_RELATIONS];
	Era		   *era = txc_era_lock(database, LW_EXCLUSIVE);

	if (era == NULL)
		return;
	for (int i = 0; i < ddl->nrelations; i++)
		tags[i] = (TagEntry) {txc_relation_tag(ddl->relations[i]), MASK_ALL};
	if (ddl->nrelations == DDL_EVERYTHING)
		txc_feed_publish_everything(era, xid);
	else
		txc_feed_publish(era, xid, tags, ddl->nrelations);
	LWLockRelease(era->lock);
}

static void
announce(const DdlRecord *ddl, FullTransactionId xid)
{
	if (OidIsValid(ddl->database))
		announce_in(ddl->database, ddl, xid);
	else
		for (int i = 0; i < txc_max_databases; i++)
			announce_in(txc_era_at(i)->database, ddl, xid);
}

static bool
finishes_prepared(Node *statement)
{
	return IsA(statement, TransactionStmt) &&
		(((TransactionStmt *) statement)->kind == TRANS_STMT_COMMIT_PREPARED ||
		 ((TransactionStmt *) statement)->kind == TRANS_STMT_ROLLBACK_PREPARED);
}

static bool
has_temporary_schema(void)
{
	Oid			schema;
	Oid			toast_schema;

	GetTempNamespaceState(&schema, &toast_schema);
	return OidIsValid(schema);
}

static void
on_utility(PlannedStmt *plan, const char *text, bool read_only_tree,
		   ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
		   DestReceiver *dest, QueryCompletion *completion)
{
	Node	   *statement = plan->utilityStmt;
	DdlReach	own = txc_ddl_reach(statement);
	DdlReach	outer = running;
	bool		finishing = finishes_prepared(statement);

	if (IsA(statement, RenameStmt) || IsA(statement, AlterObjectSchemaStmt))
		names_changed = true;

	running = Max(outer, own);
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
	reach = Max(reach, own);

	/* Another session's temporary function can have the same name. */
	if (IsA(statement, CreateFunctionStmt) && has_temporary_schema())
		txc_scope_make_private();

	if (finishing)
	{
		DdlRecord	finished;

		finished_prepared = true;
		while (txc_ddl_log_take_finished(&finished))
			announce(&finished, InvalidFullTransactionId);
	}
}

void
txc_ddl_init(void)
{
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
}

/* Called just before commit or prepare, with the transaction's locks still held. */
void
txc_ddl_publish(FullTransactionId xid, bool preparing)
{
	reach = Max(reach, running);
	if (reach == REACH_RELATIONS)
		touch_invalidated_relations();
	if (reach >= REACH_DATABASE)
		record.nrelations = DDL_EVERYTHING;
	if (record.nrelations == 0)
		return;

	record.xid = xid;
	record.database = reach == REACH_CLUSTER ? InvalidOid : MyDatabaseId;
	record.prepared = preparing;
	txc_ddl_log_append(&record);
	announce(&record, xid);
	published = !preparing;
}

/* Called after commit, once other backends have been told.  Cannot fail. */
void
txc_ddl_publish_again(void)
{
	if (published)
		announce(&record, InvalidFullTransactionId);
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
	reach = REACH_NOTHING;
	record.nrelations = 0;
	names_changed = finished_prepared = published = false;
}
