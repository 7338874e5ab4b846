/*
 * ddl_log.h
 *		Recent DDL in the whole cluster, which older pins must not read across.
 */
#ifndef TXCACHE_DDL_LOG_H
#define TXCACHE_DDL_LOG_H

#include "nodes/pg_list.h"

#include "pins/pin.h"

#define DDL_MAX_RELATIONS	120
#define DDL_EVERYTHING		(-1)

typedef struct DdlRecord
{
	FullTransactionId xid;
	Oid			database;		/* InvalidOid for every database */
	bool		prepared;		/* and not yet announced as finished */
	int			nrelations;		/* or DDL_EVERYTHING */
	Oid			relations[DDL_MAX_RELATIONS];
} DdlRecord;

extern Size txc_ddl_log_size(void);
extern void txc_ddl_log_attach(LWLock *lock);

extern void txc_ddl_log_append(const DdlRecord *record);
extern bool txc_ddl_log_take_finished(DdlRecord *record);
extern uint64 txc_ddl_log_oldest(void);
extern uint64 txc_ddl_log_first_unseen(uint64 from, const WideSnapshot *view);
extern bool txc_ddl_log_conflicts(List *relations);

#endif
