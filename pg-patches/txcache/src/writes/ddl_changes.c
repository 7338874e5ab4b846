/*
 * ddl_changes.c
 *		The changes that this transaction has made to definitions.
 *
 * Hooks add to them while statements run, and the comparison of the catalogs adds the rest
 * just before commit.  Then ddl.c publishes them.  They are in the backend's own memory,
 * which is fixed: a transaction with too many counts as one change to everything.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "pins/ddl_log.h"
#include "tags/object.h"
#include "writes/ddl_changes.h"

static TagSet changes;
static bool everything_here;
static bool everything_everywhere;

void
txc_ddl_touch_everything(bool in_every_database)
{
	everything_here = true;
	everything_everywhere |= in_every_database;
}

void
txc_ddl_change(uint64 tag, uint64 mask)
{
	bool		shared = txc_tag_class(tag) == CLASS_ROLE;

	txc_tag_set_add(&changes, tag, mask)->note = shared ? NOTE_EVERYWHERE : 0;
	if (changes.overflowed)
		txc_ddl_touch_everything(shared);
}

/* Is it there, and not temporary? */
bool
txc_is_lasting_relation(Oid relid)
{
	return get_rel_relkind(relid) != '\0' && get_rel_persistence(relid) != RELPERSISTENCE_TEMP;
}

/* Records DDL that concerns all who read a relation. */
void
txc_ddl_touch(Oid relid)
{
	if (txc_is_lasting_relation(relid))
		txc_ddl_change(txc_relation_tag(relid), MASK_DDL);
}

void
txc_change_column(Oid relid, AttrNumber attnum)
{
	txc_ddl_change(txc_columns_tag(relid, attnum), MASK_COLUMN(attnum));
	txc_ddl_change(txc_columns_tag(relid, 1), MASK_WHOLE_ROW);
}

static void
collapse_to_everything(void)
{
	for (int i = 0; i < changes.count; i++)
		everything_everywhere |= changes.entries[i].note == NOTE_EVERYWHERE;
	txc_tag_set_clear(&changes);
	txc_tag_set_add(&changes, TAG_EVERYTHING, MASK_ALL)->note =
		everything_everywhere ? NOTE_EVERYWHERE : 0;
}

/* Called once all have been recorded.  The result is valid until txc_ddl_changes_forget. */
const TagSet *
txc_ddl_changes_finish(void)
{
	if (everything_here)
		collapse_to_everything();
	return &changes;
}

void
txc_ddl_changes_forget(void)
{
	txc_tag_set_clear(&changes);
	everything_here = everything_everywhere = false;
}
