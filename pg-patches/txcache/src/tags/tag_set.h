/*
 * tag_set.h
 *		A bounded set of tags with their masks, in order of arrival.
 */
#ifndef TXCACHE_TAG_SET_H
#define TXCACHE_TAG_SET_H

#define TAG_SET_CAPACITY 8192

typedef struct TagEntry
{
	uint64		tag;
	uint64		mask;
	uint32		note;			/* the owner's to use; starts at zero */
	uint16		bucket;
} TagEntry;

/* Ready when zeroed.  Owners keep one in static memory, so adding never allocates. */
typedef struct TagSet
{
	int			count;
	bool		overflowed;
	TagEntry	entries[TAG_SET_CAPACITY + 1];	/* the last absorbs overflow */
	uint16		buckets[TAG_SET_CAPACITY * 2];	/* entry number plus one */
} TagSet;

extern TagEntry *txc_tag_set_add(TagSet *set, uint64 tag, uint64 mask);
extern uint64 txc_tag_set_mask(const TagSet *set, uint64 tag);
extern void txc_tag_set_clear(TagSet *set);

#endif
