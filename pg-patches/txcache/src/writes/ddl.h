/*
 * ddl.h
 *		The changes that this transaction has made to definitions.
 */
#ifndef TXCACHE_DDL_H
#define TXCACHE_DDL_H

#include "access/transam.h"
#include "nodes/nodes.h"

/* How far a statement's effect can reach; each level includes those before it. */
typedef enum DdlReach
{
	REACH_NOTHING,
	REACH_RELATIONS,
	REACH_DATABASE,
	REACH_CLUSTER
} DdlReach;

/* ddl_reach.c */
extern DdlReach txc_ddl_reach(Node *statement);

extern void txc_ddl_init(void);
extern void txc_ddl_touch(Oid relid);
extern void txc_ddl_touch_everything(bool in_every_database);

extern void txc_ddl_publish(FullTransactionId xid, bool preparing);
extern void txc_ddl_publish_again(void);
extern bool txc_ddl_finished_prepared(void);
extern void txc_ddl_forget(void);

#endif
