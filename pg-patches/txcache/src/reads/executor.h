/*
 * executor.h
 *		Follows the statements of a pinned transaction.
 */
#ifndef TXCACHE_EXECUTOR_H
#define TXCACHE_EXECUTOR_H

extern void txc_executor_init(void);
extern uint64 txc_executor_entered(void);

#endif
