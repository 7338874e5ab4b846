/*
 * uncommitted.h
 *		Tells the client its open transaction's scope, and the tables that it has written.
 */
#ifndef TXCACHE_UNCOMMITTED_H
#define TXCACHE_UNCOMMITTED_H

extern void txc_uncommitted_request(void);
extern void txc_uncommitted_announce(void);
extern void txc_uncommitted_withdraw(void);
extern void txc_uncommitted_forget(void);

#endif
