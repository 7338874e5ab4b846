/*
 * ddl_alter.h
 *		Tells a rewrite by ALTER TABLE, which keeps the rows, from other new storage.
 */
#ifndef TXCACHE_DDL_ALTER_H
#define TXCACHE_DDL_ALTER_H

extern void txc_alter_init(void);
extern bool txc_was_altered(Oid relid);

#endif
