/*
 * ddl_log.h
 *		Recent DDL in the whole cluster, which older pins must not read across.
 */
#ifndef TXCACHE_DDL_LOG_H
#define TXCACHE_DDL_LOG_H

#include "storage/lwlock.h"

#include "pins/snapshot.h"
#include "tags/tag_set.h"

/* The note of a change that holds in every database. */
#define NOTE_EVERYWHERE 1

/* What one snapshot does not see, of the DDL that has ended.  In a backend's own memory. */
typedef struct UnseenDdl
{
	uint64		position;		/* all before it has been looked at, and has ended */
	uint64		gap;			/* the first position that was gone by then */
	bool		has_gap;
	TagSet		changes;
} UnseenDdl;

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
extern void txc_ddl_log_collect_unseen(UnseenDdl *unseen, const WideSnapshot *view);
extern bool txc_ddl_log_may_have_forgotten(uint64 tag, uint64 from);

#endif
