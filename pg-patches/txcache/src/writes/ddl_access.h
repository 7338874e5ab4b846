/*
 * ddl_access.h
 *		What DDL has changed in schemas and roles, which decide what a session can reach.
 */
#ifndef TXCACHE_DDL_ACCESS_H
#define TXCACHE_DDL_ACCESS_H

extern void txc_compare_schema(Oid schema);
extern void txc_compare_role(Oid role);
extern void txc_compare_memberships(void);
extern void txc_compare_database(Oid database);

#endif
