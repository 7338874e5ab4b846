/*
 * direct_writes.c
 *		For tests: writes as some extensions do, with no table access method or statement.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "executor/executor.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);
PG_FUNCTION_INFO_V1(direct_write);
PG_FUNCTION_INFO_V1(write_at_commit);
PG_FUNCTION_INFO_V1(direct_drop);

static Oid	late_table;
static char late_action;

/* Acts on the first row: copies it, deletes it, zeroes its first column, or deletes it "properly". */
static void
write_first_row(Oid relid, char action)
{
	Relation	table = table_open(relid, RowExclusiveLock);
	TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);
	HeapTuple	row = heap_copytuple(heap_getnext(scan, ForwardScanDirection));

	if (action == 'c')
		simple_heap_insert(table, row);
	else if (action == 'd')
		simple_heap_delete(table, &row->t_self);
	else if (action == 'p')
		simple_table_tuple_delete(table, &row->t_self, GetActiveSnapshot());
	else
	{
		int			column = 1;
		Datum		zero = Int32GetDatum(0);
		bool		isnull = false;
		HeapTuple	zeroed = heap_modify_tuple_by_cols(row, table->rd_att, 1, &column, &zero, &isnull);

#if PG_VERSION_NUM < 160000
		simple_heap_update(table, &row->t_self, zeroed);
#else
		TU_UpdateIndexes indexes;

		simple_heap_update(table, &row->t_self, zeroed, &indexes);
#endif
	}
	table_endscan(scan);
	table_close(table, RowExclusiveLock);
}

Datum
direct_write(PG_FUNCTION_ARGS)
{
	write_first_row(PG_GETARG_OID(0), text_to_cstring(PG_GETARG_TEXT_PP(1))[0]);
	PG_RETURN_VOID();
}

Datum
write_at_commit(PG_FUNCTION_ARGS)
{
	late_table = PG_GETARG_OID(0);
	late_action = text_to_cstring(PG_GETARG_TEXT_PP(1))[0];
	PG_RETURN_VOID();
}

Datum
direct_drop(PG_FUNCTION_ARGS)
{
	ObjectAddress table;

	ObjectAddressSet(table, RelationRelationId, PG_GETARG_OID(0));
	performDeletion(&table, DROP_RESTRICT, 0);
	PG_RETURN_VOID();
}

/* If this library is loaded before txcache, this is called after txcache's own callback. */
static void
on_transaction_event(XactEvent event, void *unused)
{
	Oid			table = late_table;

	late_table = InvalidOid;
	if (OidIsValid(table) && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		write_first_row(table, late_action);
		PopActiveSnapshot();
	}
}

void
_PG_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}
