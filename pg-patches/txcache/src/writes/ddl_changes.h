/*
 * ddl_changes.h
 *		The changes that this transaction has made to definitions.
 */
#ifndef TXCACHE_DDL_CHANGES_H
#define TXCACHE_DDL_CHANGES_H

#include "access/attnum.h"

#include "tags/tag_set.h"

extern void txc_ddl_change(uint64 tag, uint64 mask);
extern void txc_ddl_touch(Oid relid);
extern void txc_ddl_touch_everything(bool in_every_database);
extern bool txc_is_lasting_relation(Oid relid);
extern void txc_change_column(Oid relid, AttrNumber attnum);

extern const TagSet *txc_ddl_changes_finish(void);
extern void txc_ddl_changes_forget(void);

#endif
