/*
 * missed_ddl.h
 *		Decides whether DDL since the entered pin makes a read wrong.
 */
#ifndef TXCACHE_MISSED_DDL_H
#define TXCACHE_MISSED_DDL_H

#include "nodes/pg_list.h"

#include "tags/tag_set.h"

extern bool txc_missed_ddl_catch_up(void);
extern uint64 txc_missed_ddl_mask(uint64 tag);
extern bool txc_missed_ddl_conflicts_with(const TagEntry *definition);
extern bool txc_missed_ddl_conflicts(List *definitions);

#endif
