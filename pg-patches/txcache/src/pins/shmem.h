/*
 * shmem.h
 *		Requests and lays out all of the extension's shared memory and locks.
 */
#ifndef TXCACHE_SHMEM_H
#define TXCACHE_SHMEM_H

extern void txc_shmem_init(void);

#endif
