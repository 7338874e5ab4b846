/*
 * ddl.h
 *		Publishes a transaction's changes to definitions.
 */
#ifndef TXCACHE_DDL_H
#define TXCACHE_DDL_H

#include "access/transam.h"

extern void txc_ddl_init(void);
extern void txc_ddl_publish(FullTransactionId xid, bool preparing);
extern void txc_ddl_publish_again(void);
extern void txc_ddl_forget(void);

#endif
