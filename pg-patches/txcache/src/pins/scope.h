/*
 * scope.h
 *		The session state that a cacheable result may depend on.
 */
#ifndef TXCACHE_SCOPE_H
#define TXCACHE_SCOPE_H

extern uint64 txc_scope(void);
extern void txc_scope_set_apart(uint64 mark);

#endif
