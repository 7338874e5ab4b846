/*
 * tag_set.c
 *		A bounded set of tags with their masks.
 */
#include "postgres.h"

#include "tags/tag_set.h"

/* Adds the mask to the tag's entry.  Past capacity, sets "overflowed" instead. */
TagEntry *
txc_tag_set_add(TagSet *set, uint64 tag, uint64 mask)
{
	uint32		bucket = ((tag ^ tag >> 32) * UINT64CONST(0x9e3779b97f4a7c15) >> 32) % lengthof(set->buckets);
	TagEntry   *entry;

	while (set->buckets[bucket] != 0)
	{
		entry = &set->entries[set->buckets[bucket] - 1];
		if (entry->tag == tag)
		{
			entry->mask |= mask;
			return entry;
		}
		bucket = (bucket + 1) % lengthof(set->buckets);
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
