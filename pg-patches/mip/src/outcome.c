/*
 * outcome.c
 *		Each site's table of a family's instances.
 *
 * An instance inserts its row as it prepares, in its own transaction and under the
 * mutex.  So to whoever else holds the mutex, a row in progress is a prepared
 * instance and a committed row is the winner.  That costs no sync of its own.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sibling.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "outcome.h"

enum
{
	REQUEST, GID, INSTANCE, FINGERPRINT, RESULT, DECIDED_AT, SHADOWS, OUTCOME_COLUMNS
};

#define HORIZON_ISSUED_AT 2

static Oid
own_relation(const char *name)
{
	Oid			relid = get_relname_relid(name, get_namespace_oid("mip", false));

	if (!OidIsValid(relid))
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("mip.%s is missing", name),
				errhint("The objects of the mip extension must keep their names."));
	return relid;
}

static Relation
checked(Relation table)
{
	if (RelationGetNumberOfAttributes(table) != OUTCOME_COLUMNS)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("mip.outcome has other columns than this version of the extension expects"));
	return table;
}

/*
 * A lock of ours could queue behind a VACUUM FULL that waits for a prepared instance,
 * which we may be here to finish.  No deadlock detector would see that.  We then go
 * without: the instance's own lock keeps the table in place while we hold the mutex.
 */
static Relation
open_for_reading(const Family *family, LOCKMODE *held)
{
	Oid			relid = own_relation("outcome");

	*held = AccessShareLock;
	if (ConditionalLockRelationOid(relid, AccessShareLock))
		return table_open(relid, NoLock);
	if (!mip_family_has_prepared(family))
		return table_open(relid, AccessShareLock);
	*held = NoLock;
	AcceptInvalidationMessages();
	return RelationIdGetRelation(own_relation("outcome"));
}

static Outcome *
outcome_of(HeapTuple tuple, TupleDesc desc, bool committed)
{
	Outcome    *outcome = palloc0(sizeof(Outcome));
	Datum		values[OUTCOME_COLUMNS];
	bool		nulls[OUTCOME_COLUMNS];

	heap_deform_tuple(tuple, desc, values, nulls);
	if (nulls[GID] || nulls[FINGERPRINT] || nulls[RESULT])
		return outcome;
	outcome->gid = TextDatumGetCString(values[GID]);
	outcome->instance = DatumGetInt32(values[INSTANCE]);
	outcome->fingerprint = TextDatumGetCString(values[FINGERPRINT]);
	outcome->result = DatumGetTextPCopy(values[RESULT]);
	outcome->shadows = committed || nulls[SHADOWS] ? NULL : DatumGetByteaPCopy(values[SHADOWS]);
	return outcome;
}

static List *
scan_outcomes(const Family *family, Snapshot snapshot)
{
	LOCKMODE	held;
	Relation	table = checked(open_for_reading(family, &held));
	bool		is_dirty = snapshot->snapshot_type == SNAPSHOT_DIRTY;
	List	   *outcomes = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&key, REQUEST + 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(family->request));
	scan = systable_beginscan(table, own_relation("outcome_pkey"), true, snapshot, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Outcome    *outcome = outcome_of(tuple, RelationGetDescr(table), !is_dirty);

		if (!is_dirty || (TransactionIdIsValid(snapshot->xmin) && outcome->gid != NULL))
			outcomes = lappend(outcomes, outcome);
	}
	systable_endscan(scan);
	table_close(table, held);
	return outcomes;
}

/* A dirty snapshot could miss this row while a purge updates it. */
Outcome *
mip_committed_outcome(const Family *family)
{
	Snapshot	now = RegisterSnapshot(GetLatestSnapshot());
	List	   *outcomes = scan_outcomes(family, now);

	UnregisterSnapshot(now);
	return outcomes == NIL ? NULL : linitial(outcomes);
}

static int
by_instance(const ListCell *one, const ListCell *other)
{
	return ((Outcome *) lfirst(one))->instance - ((Outcome *) lfirst(other))->instance;
}

/* In order of instance. */
List *
mip_prepared_outcomes(const Family *family)
{
	const SiblingHooks *hooks = sibling_hooks;
	SnapshotData dirty;
	List	   *outcomes;

	InitDirtySnapshot(dirty);
	/* They would hide just the rows that we are after. */
	sibling_hooks = NULL;
	PG_TRY();
	{
		outcomes = scan_outcomes(family, &dirty);
	}
	PG_FINALLY();
	{
		sibling_hooks = hooks;
	}
	PG_END_TRY();
	list_sort(outcomes, by_instance);
	return outcomes;
}

/* Through the table's access method, where other extensions watch for writes. */
void
mip_insert_outcome(const Family *family, const Outcome *outcome)
{
	Relation	table = checked(table_open(own_relation("outcome"), RowExclusiveLock));
	EState	   *state = CreateExecutorState();
	ResultRelInfo *target = makeNode(ResultRelInfo);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);

	memset(slot->tts_isnull, false, OUTCOME_COLUMNS * sizeof(bool));
	slot->tts_values[REQUEST] = CStringGetTextDatum(family->request);
	slot->tts_values[GID] = CStringGetTextDatum(outcome->gid);
	slot->tts_values[INSTANCE] = Int32GetDatum(outcome->instance);
	slot->tts_values[FINGERPRINT] = CStringGetTextDatum(outcome->fingerprint);
	slot->tts_values[RESULT] = PointerGetDatum(outcome->result);
	slot->tts_values[DECIDED_AT] = TimestampTzGetDatum(GetCurrentTimestamp());
	slot->tts_values[SHADOWS] = PointerGetDatum(outcome->shadows);
	slot->tts_isnull[SHADOWS] = outcome->shadows == NULL;
	ExecStoreVirtualTuple(slot);

	InitResultRelInfo(target, table, 0, NULL, 0);
	ExecOpenIndices(target, false);
	simple_table_tuple_insert(table, slot);
	(void) insert_index_tuples(target, slot, state);
	ExecCloseIndices(target);

	ExecDropSingleTupleTableSlot(slot);
	FreeExecutorState(state);
	table_close(table, NoLock);
}

/* As mip.issued_at() reads a version 7 UUID. */
static bool
read_issued_at(const char *request, TimestampTz *issued_at)
{
	static const char form[] = "tttttttt-tttt-7xxx-vxxx-xxxxxxxxxxxx";
	static const char digits[] = "0123456789abcdef";
	int64		millis = 0;

	if (strlen(request) != strlen(form))
		return false;
	for (int i = 0; form[i] != '\0'; i++)
	{
		const char *digit = strchr(digits, request[i]);

		if (form[i] == 'v' ? strchr("89ab", request[i]) == NULL :
			form[i] == 't' || form[i] == 'x' ? digit == NULL : request[i] != form[i])
			return false;
		if (form[i] == 't')
			millis = millis * 16 + (digit - digits);
	}
	*issued_at = time_t_to_timestamptz(0) + millis * 1000;
	return true;
}

/* Ask after looking for the outcome: a purge that has removed that has moved this. */
bool
mip_is_past_horizon(const Family *family)
{
	TimestampTz issued_at;
	Relation	table;
	Snapshot	now;
	SysScanDesc scan;
	HeapTuple	tuple;
	bool		is_null;
	bool		is_past;

	if (!read_issued_at(family->request, &issued_at))
		return false;
	table = table_open(own_relation("horizon"), AccessShareLock);
	now = RegisterSnapshot(GetLatestSnapshot());
	scan = systable_beginscan(table, InvalidOid, false, now, 0, NULL);
	tuple = systable_getnext(scan);
	is_past = HeapTupleIsValid(tuple) &&
		issued_at < DatumGetTimestampTz(heap_getattr(tuple, HORIZON_ISSUED_AT, RelationGetDescr(table), &is_null));
	systable_endscan(scan);
	UnregisterSnapshot(now);
	table_close(table, AccessShareLock);
	return is_past;
}
