/*
 * hash_set.h
 *		The distinct hashes that a plan node has seen, up to a bound.
 */
#ifndef TXCACHE_HASH_SET_H
#define TXCACHE_HASH_SET_H

/* A bounded set of pairs of hashes. */
typedef struct HashPair
{
	uint64		value;
	uint64		guard;
} HashPair;

typedef struct HashSet
{
	HashPair   *pairs;
	int			count;
	int			allocated;
	bool		overflowed;
} HashSet;

extern void txc_hash_set_add(HashSet *set, uint64 value, uint64 guard, MemoryContext memory);
extern void txc_hash_set_sort(HashSet *set);
extern bool txc_hash_set_contains(const HashSet *sorted, uint64 value);

#endif
