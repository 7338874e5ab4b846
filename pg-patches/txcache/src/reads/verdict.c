/*
 * verdict.c
 *		Adds to the definitions that a query depends on.
 *
 * A verdict lists each tag once, with the union of its masks.  Every function named
 * txc_depend_on_* finds the tags of one kind of object, and adds them here.
 */
#include "postgres.h"

#include "reads/verdict.h"
#include "tags/tag_set.h"

/* False if the list had all of the mask already. */
bool
txc_tag_list_add(List **entries, uint64 tag, uint64 mask)
{
	TagEntry   *entry;

	/* Backwards, since a tag mostly comes again at once. */
	for (int i = list_length(*entries) - 1; i >= 0; i--)
	{
		entry = list_nth(*entries, i);
		if (entry->tag == tag)
		{
			bool		grows = (mask & ~entry->mask) != 0;

			entry->mask |= mask;
			return grows;
		}
	}
	entry = palloc(sizeof(TagEntry));
	*entry = (TagEntry) {tag, mask};
	*entries = lappend(*entries, entry);
	return true;
}

void
txc_depend(uint64 tag, uint64 mask, Verdict *verdict)
{
	(void) txc_tag_list_add(&verdict->definitions, tag, mask);
}
