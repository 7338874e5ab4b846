/*
 * commit.h
 *		What happens when a transaction ends.
 */
#ifndef TXCACHE_COMMIT_H
#define TXCACHE_COMMIT_H

extern void txc_commit_init(void);

#endif
