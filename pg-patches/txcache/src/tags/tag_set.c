/*
 * tag_set.c
 *		A bounded set of tags with their masks.
 */
#include "postgres.h"

#include "tags/tag_set.h"

/* The tag's bucket, or the empty one that it would take. */
static inline uint32
find_bucket(const TagSet *set, uint64 tag)
{
	uint32		bucket = ((tag ^ tag >> 32) * UINT64CONST(0x9e3779b97f4a7c15) >> 32) % lengthof(set->buckets);

	while (set->buckets[bucket] != 0 && set->entries[set->buckets[bucket] - 1].tag != tag)
		bucket = (bucket + 1) % lengthof(set->buckets);
	return bucket;
}

/* Zero if the tag is absent. */
uint64
txc_tag_set_mask(const TagSet *set, uint64 tag)
{
	uint16		number = set->buckets[find_bucket(set, tag)];

	return number == 0 ? 0 : set->entries[number - 1].mask;
}

/* Adds the mask to the tag's entry.  Past capacity, sets "overflowed" instead. */
TagEntry *
txc_tag_set_add(TagSet *set, uint64 tag, uint64 mask)
{
	uint32		bucket = find_bucket(set, tag);
	TagEntry   *entry;

	if (set->buckets[bucket] != 0)
	{
		entry = &set->entries[set->buckets[bucket] - 1];
		entry->mask |= mask;
		return entry;
	}

	entry = &set->entries[set->count];
	*entry = (TagEntry) {.tag = tag, .mask = mask, .bucket = bucket};
	if (set->count == TAG_SET_CAPACITY)
		set->overflowed = true;
	else
		set->buckets[bucket] = ++set->count;
	return entry;
}

void
txc_tag_set_clear(TagSet *set)
{
	while (set->count > 0)
		set->buckets[set->entries[--set->count].bucket] = 0;
	set->overflowed = false;
}
