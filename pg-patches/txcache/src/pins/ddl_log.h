/*
 * ddl_log.h
 *		Recent DDL in the whole cluster, which older pins must not read across.
 */
#ifndef TXCACHE_DDL_LOG_H
#define TXCACHE_DDL_LOG_H

#include "nodes/pg_list.h"

#include "pins/pin.h"
#include "tags/tag_set.h"

/* The note of a change that holds in every database. */
#define NOTE_EVERYWHERE 1

extern Size txc_ddl_log_size(void);
extern void txc_ddl_log_attach(LWLock *lock);

/* For those who change definitions */
extern void txc_ddl_log_append(FullTransactionId xid, const TagSet *changes, bool preparing);
extern void txc_ddl_log_distrust(FullTransactionId prepared);
extern bool txc_ddl_log_take_finished(Oid *database, TagSet *changes);
extern void txc_ddl_log_advance_generation(Oid database);

/* For those who take pins */
extern uint64 txc_ddl_log_oldest(void);
extern uint64 txc_ddl_log_first_unseen(uint64 from, const WideSnapshot *view);

/* For those who are in one */
extern uint64 txc_ddl_log_generation(void);
extern bool txc_ddl_log_catch_up(void);
extern uint64 txc_ddl_log_missed(uint64 tag);
extern bool txc_ddl_log_conflicts_with(const TagEntry *definition);
extern bool txc_ddl_log_conflicts(List *definitions);

#endif
