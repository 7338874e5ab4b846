/*
 * hash_set.c
 *		The distinct hashes that a plan node has seen, up to a bound.
 */
#include "postgres.h"

#include "lib/qunique.h"

#include "reads/hash_set.h"
#include "reads/tracking.h"

#define MAX_PAIRS (8 * MAX_SCAN_VALUES)

static int
compare_values(const void *left, const void *right)
{
	uint64		a = ((const HashPair *) left)->value;
	uint64		b = ((const HashPair *) right)->value;

	return (a > b) - (a < b);
}

static int
compare_pairs(const void *left, const void *right)
{
	uint64		a = ((const HashPair *) left)->guard;
	uint64		b = ((const HashPair *) right)->guard;
	int			order = compare_values(left, right);

	return order != 0 ? order : (a > b) - (a < b);
}

/* Also removes duplicates. */
void
txc_hash_set_sort(HashSet *set)
{
	if (set->count < 2)
		return;
	qsort(set->pairs, set->count, sizeof(HashPair), compare_pairs);
	set->count = qunique(set->pairs, set->count, sizeof(HashPair), compare_pairs);
}

static void
make_room(HashSet *set, MemoryContext memory)
{
	txc_hash_set_sort(set);
	if (set->allocated == 0)
	{
		set->allocated = 8;
		set->pairs = MemoryContextAlloc(memory, set->allocated * sizeof(HashPair));
	}
	else if (set->count <= set->allocated / 2)
		return;
	else if (set->allocated < MAX_PAIRS)
	{
		set->allocated *= 2;
		set->pairs = repalloc(set->pairs, set->allocated * sizeof(HashPair));
	}
	else
		set->overflowed = true;
}

void
txc_hash_set_add(HashSet *set, uint64 value, uint64 guard, MemoryContext memory)
{
	HashPair	pair = {value, guard};

	if (set->count > 0 && compare_pairs(&pair, &set->pairs[set->count - 1]) == 0)
		return;
	if (!set->overflowed && set->count == set->allocated)
		make_room(set, memory);
	if (!set->overflowed)
		set->pairs[set->count++] = pair;
}

bool
txc_hash_set_contains(const HashSet *sorted, uint64 value)
{
	HashPair	wanted = {value};

	return sorted->count > 0 &&
		bsearch(&wanted, sorted->pairs, sorted->count, sizeof(HashPair), compare_values) != NULL;
}
