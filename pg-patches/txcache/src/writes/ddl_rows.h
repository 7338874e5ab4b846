/*
 * ddl_rows.h
 *		Reads the catalogs as they are without this transaction, and with it.
 */
#ifndef TXCACHE_DDL_ROWS_H
#define TXCACHE_DDL_ROWS_H

#include "access/htup_details.h"
#include "nodes/parsenodes.h"

/* The rows of a catalog that this transaction has written.  An update is in both lists. */
typedef struct Written
{
	TupleDesc	desc;
	List	   *removed;
	List	   *added;
} Written;

/* One object's row.  Both versions are NULL if the transaction has left it as it was. */
typedef struct RowChange
{
	TupleDesc	desc;
	HeapTuple	before;
	HeapTuple	after;
} RowChange;

#define BEFORE(catalog, row) ((Form_##catalog) GETSTRUCT((row).before))
#define AFTER(catalog, row) ((Form_##catalog) GETSTRUCT((row).after))
#define LATEST(catalog, row) ((Form_##catalog) GETSTRUCT((row).after ? (row).after : (row).before))

/* A list of column numbers that ends in zero. */
#define COLUMNS(...) ((const AttrNumber[]) {__VA_ARGS__, 0})

extern void txc_catalog_rows_begin(void);
extern void txc_catalog_rows_end(void);
extern List *txc_rows_now(Oid catalog, Oid index, int nkeys, const AttrNumber *columns, const Oid *values);
extern Written txc_rows_written(Oid catalog, Oid index, AttrNumber column, Oid value);
extern List *txc_all_versions(Written rows);
extern RowChange txc_row_change(Oid catalog, Oid index, Oid object);
extern bool txc_differs_in(RowChange row, const AttrNumber *columns);
extern bool txc_differs_beyond(RowChange row, const AttrNumber *ignored);
extern uint64 txc_privilege_lost(RowChange row, AttrNumber acl, ObjectType type, Oid owner, AclMode privilege);

#endif
