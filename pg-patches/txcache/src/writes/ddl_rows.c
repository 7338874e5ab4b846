/*
 * ddl_rows.c
 *		Reads the catalogs as they are without this transaction, and with it.
 *
 * The two snapshots differ only in their command number, so they agree on the work of
 * every other transaction, and neither sees a savepoint that was rolled back.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "tags/object.h"
#include "writes/ddl_rows.h"

static Snapshot without_us;
static Snapshot with_us;

static Snapshot
register_at_command(Snapshot latest, CommandId command)
{
	SnapshotData copy = *latest;

	copy.copied = false;
	copy.curcid = command;
	return RegisterSnapshot(&copy);
}

void
txc_catalog_rows_begin(void)
{
	Snapshot	latest = GetLatestSnapshot();

	without_us = register_at_command(latest, FirstCommandId);
	with_us = register_at_command(latest, InvalidCommandId);
}

void
txc_catalog_rows_end(void)
{
	UnregisterSnapshot(without_us);
	UnregisterSnapshot(with_us);
}

static bool
is_removed_by_us(HeapTupleHeader row)
{
	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(row));
}

static bool
is_added_by_us(HeapTupleHeader row)
{
	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row));
}

static List *
scan(Relation catalog, Oid index, int nkeys, const AttrNumber *columns, const Oid *values,
	 Snapshot snapshot, bool (*wanted) (HeapTupleHeader))
{
	ScanKeyData keys[2];
	SysScanDesc rows;
	HeapTuple	row;
	List	   *found = NIL;

	Assert(nkeys <= lengthof(keys));
	for (int i = 0; i < nkeys; i++)
		ScanKeyInit(&keys[i], columns[i], BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(values[i]));
	rows = systable_beginscan(catalog, index, OidIsValid(index), snapshot, nkeys, keys);
	while (HeapTupleIsValid(row = systable_getnext(rows)))
		if (wanted == NULL || wanted(row->t_data))
			found = lappend(found, heap_copytuple(row));
	systable_endscan(rows);
	return found;
}

/* The rows that have these OIDs in these columns, with the transaction's changes. */
List *
txc_rows_now(Oid catalog, Oid index, int nkeys, const AttrNumber *columns, const Oid *values)
{
	Relation	table = table_open(catalog, AccessShareLock);
	List	   *rows = scan(table, index, nkeys, columns, values, with_us, NULL);

	table_close(table, AccessShareLock);
	return rows;
}

/* With no index, looks through the whole catalog. */
Written
txc_rows_written(Oid catalog, Oid index, AttrNumber column, Oid value)
{
	Relation	table = table_open(catalog, AccessShareLock);
	int			nkeys = OidIsValid(index) ? 1 : 0;
	Written		rows;

	rows.desc = CreateTupleDescCopy(RelationGetDescr(table));
	rows.removed = scan(table, index, nkeys, &column, &value, without_us, is_removed_by_us);
	rows.added = scan(table, index, nkeys, &column, &value, with_us, is_added_by_us);
	table_close(table, AccessShareLock);
	return rows;
}

List *
txc_all_versions(Written rows)
{
	return list_concat_copy(rows.removed, rows.added);
}

/* For a catalog whose first column is the object's OID. */
RowChange
txc_row_change(Oid catalog, Oid index, Oid object)
{
	Written		rows = txc_rows_written(catalog, index, 1, object);

	return (RowChange) {
		rows.desc, rows.removed ? linitial(rows.removed) : NULL, rows.added ? linitial(rows.added) : NULL
	};
}

static bool
column_differs(RowChange row, AttrNumber attnum)
{
	Form_pg_attribute column = TupleDescAttr(row.desc, attnum - 1);
	bool		was_null;
	bool		is_null;
	Datum		before;
	Datum		after;

	if (row.before == NULL || row.after == NULL)
		return row.before != row.after;
	before = heap_getattr(row.before, attnum, row.desc, &was_null);
	after = heap_getattr(row.after, attnum, row.desc, &is_null);
	if (was_null || is_null)
		return was_null != is_null;
	return !datum_image_eq(before, after, column->attbyval, column->attlen);
}

/* A row that has been made or dropped differs in every column. */
bool
txc_differs_in(RowChange row, const AttrNumber *columns)
{
	for (; *columns != 0; columns++)
		if (column_differs(row, *columns))
			return true;
	return false;
}

/* Callers list what is harmless, so that a column of a later PostgreSQL counts. */
bool
txc_differs_beyond(RowChange row, const AttrNumber *ignored)
{
	for (AttrNumber attnum = 1; attnum <= row.desc->natts; attnum++)
	{
		const AttrNumber *listed = ignored;

		while (*listed != 0 && *listed != attnum)
			listed++;
		if (*listed == 0 && column_differs(row, attnum))
			return true;
	}
	return false;
}

static List *
grantees(HeapTuple row, TupleDesc desc, AttrNumber column, ObjectType type, Oid owner, AclMode privilege)
{
	bool		isnull;
	Datum		value = heap_getattr(row, column, desc, &isnull);
	Acl		   *acl = isnull ? acldefault(type, owner) : DatumGetAclP(value);
	List	   *roles = NIL;

	for (int i = 0; i < ACL_NUM(acl); i++)
		if ((ACLITEM_GET_PRIVS(ACL_DAT(acl)[i]) & privilege) != 0)
			roles = lappend_oid(roles, ACL_DAT(acl)[i].ai_grantee);
	return roles;
}

/* The mask of those who lost it.  A query that has succeeded gives the same result with further privileges. */
uint64
txc_privilege_lost(RowChange row, AttrNumber acl, ObjectType type, Oid owner, AclMode privilege)
{
	List	   *losers;
	uint64		mask = 0;
	ListCell   *cell;

	if (row.before == NULL || row.after == NULL)
		return 0;
	losers = list_difference_oid(grantees(row.before, row.desc, acl, type, owner, privilege),
								 grantees(row.after, row.desc, acl, type, owner, privilege));

	/* No catalog lists the members of these two. */
	foreach(cell, losers)
		mask |= lfirst_oid(cell) == ACL_ID_PUBLIC || lfirst_oid(cell) == ROLE_PG_DATABASE_OWNER ?
			MASK_DEFINITION : MASK_GRANTEE(lfirst_oid(cell));
	return mask;
}
