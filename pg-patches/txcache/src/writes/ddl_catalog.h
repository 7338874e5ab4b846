/*
 * ddl_catalog.h
 *		Finds what DDL has changed, by comparing catalog rows before and after.
 */
#ifndef TXCACHE_DDL_CATALOG_H
#define TXCACHE_DDL_CATALOG_H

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

/* ddl_catalog.c */
extern void txc_compare_catalogs(bool ignore_storage);

/* ddl_rows.c */
extern void txc_catalog_rows_begin(void);
extern void txc_catalog_rows_end(void);
extern List *txc_rows_now(Oid catalog, Oid index, int nkeys, const AttrNumber *columns, const Oid *values);
extern Written txc_rows_written(Oid catalog, Oid index, AttrNumber column, Oid value);
extern List *txc_all_versions(Written rows);
extern RowChange txc_row_change(Oid catalog, Oid index, Oid object);
extern bool txc_differs_in(RowChange row, const AttrNumber *columns);
extern bool txc_differs_beyond(RowChange row, const AttrNumber *ignored);
extern uint64 txc_privilege_lost(RowChange row, AttrNumber acl, ObjectType type, Oid owner, AclMode privilege);

/* ddl_alter.c */
extern void txc_alter_init(void);
extern bool txc_was_altered(Oid relid);

/* ddl_relation.c */
extern bool txc_is_lasting_relation(Oid relid);
extern void txc_change_column(Oid relid, AttrNumber attnum);
extern void txc_compare_relation(Oid relid, bool ignore_storage);
extern void txc_compare_index(Oid index);
extern void txc_compare_constraint(Oid constraint);

/* ddl_object.c */
extern void txc_name_changed(RowChange row, AttrNumber schema, AttrNumber name, uint64 kind);
extern void txc_compare_function(Oid function);
extern void txc_compare_aggregate(Oid function);
extern void txc_compare_operator(Oid operator);
extern void txc_compare_operator_class(Oid class);
extern void txc_compare_operator_families(void);
extern void txc_compare_type(Oid type);
extern void txc_compare_label(Oid label);
extern void txc_compare_casts(void);
extern void txc_compare_collation(Oid collation);
extern void txc_compare_search_config(Oid config);
extern void txc_compare_search_mappings(void);
extern void txc_compare_dictionary(Oid dictionary);

/* ddl_temporary.c */
extern void txc_temporary_init(void);
extern void txc_temporary_name_changed(void);

/* ddl_access.c */
extern void txc_compare_schema(Oid schema);
extern void txc_compare_role(Oid role);
extern void txc_compare_memberships(void);
extern void txc_compare_database(Oid database);

#endif
