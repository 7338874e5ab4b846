/*
 * ddl_relation.h
 *		What DDL has changed in a relation, its columns, indexes and constraints.
 */
#ifndef TXCACHE_DDL_RELATION_H
#define TXCACHE_DDL_RELATION_H

extern void txc_compare_relation(Oid relid, bool ignore_storage);
extern void txc_compare_index(Oid index);
extern void txc_compare_constraint(Oid constraint);

#endif
