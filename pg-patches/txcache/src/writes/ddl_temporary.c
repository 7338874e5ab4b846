/*
 * ddl_temporary.c
 *		Gives a session a scope of its own while it has temporary objects.
 *
 * They hide their namesakes, even one that another session makes later, when this one
 * could no longer be told.  The scope is marked with the transaction that last changed
 * their names, so it is new each time.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "utils/memutils.h"

#include "pins/scope.h"
#include "writes/ddl_rows.h"
#include "writes/ddl_temporary.h"

static object_access_hook_type next_object_access;

/* Both are set only while a transaction that has changed such a name commits. */
static uint64 mark;
static List *remaining;			/* OIDs of the temporary objects */

/* Called while the catalogs are being compared. */
void
txc_temporary_name_changed(void)
{
	Oid			schema;
	Oid			toast_schema;
	List	   *rows;
	ListCell   *cell;
	MemoryContext caller;

	if (mark != 0)
		return;
	mark = U64FromFullTransactionId(GetTopFullTransactionId());
	GetTempNamespaceState(&schema, &toast_schema);
	rows = txc_rows_now(DependRelationId, DependReferenceIndexId, 2,
						COLUMNS(Anum_pg_depend_refclassid, Anum_pg_depend_refobjid),
						(Oid[]) {NamespaceRelationId, schema});
	caller = MemoryContextSwitchTo(TopTransactionContext);
	foreach(cell, rows)
		remaining = lappend_oid(remaining, ((Form_pg_depend) GETSTRUCT((HeapTuple) lfirst(cell)))->objid);
	MemoryContextSwitchTo(caller);
}

/* ON COMMIT DROP takes effect after the comparison. */
static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int sub_object, void *argument)
{
	if (next_object_access)
		next_object_access(access, catalog, object, sub_object, argument);
	if (access == OAT_DROP && catalog == RelationRelationId && sub_object == 0)
		remaining = list_delete_oid(remaining, object);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT && mark != 0)
		txc_scope_set_apart(remaining != NIL ? mark : 0);
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
	{
		mark = 0;
		remaining = NIL;
	}
}

void
txc_temporary_init(void)
{
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
	RegisterXactCallback(on_transaction_event, NULL);
}
