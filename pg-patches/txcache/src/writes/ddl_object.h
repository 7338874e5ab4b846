/*
 * ddl_object.h
 *		What DDL has changed in functions, operators, types and text search.
 */
#ifndef TXCACHE_DDL_OBJECT_H
#define TXCACHE_DDL_OBJECT_H

#include "writes/ddl_rows.h"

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

#endif
