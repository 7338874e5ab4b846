/*
 * exclusive.h
 *		Makes way for commands that need a database to themselves.
 */
#ifndef TXCACHE_EXCLUSIVE_H
#define TXCACHE_EXCLUSIVE_H

extern void txc_exclusive_init(void);
extern void txc_exclusive_end_feed_if_in_the_way(void);

#endif
