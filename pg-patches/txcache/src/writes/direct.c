/*
 * direct.c
 *		Finds the writes that did not come through the table access method.
 *
 * C code may call heap_insert() and its like itself, as pglogical and pg_cron do.  Those
 * functions count each row in the transaction's statistics.  We count the rows that we
 * capture, and a table whose two counts differ has changed in some unknown way.
 *
 * Our count starts from the backend's total for the table.  A savepoint that is rolled
 * back moves its rows into that total, so the sum needs no correction.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/pgstat_internal.h"
#include "utils/rel.h"

#include "compat.h"
#include "tags/tag.h"
#include "writes/direct.h"

/* By table.  An entry's note is the count that the statistics should show, modulo 2^32. */
static TagSet expected;

static uint32
rows_before(const PgStat_TableStatus *table)
{
	return TABLE_COUNT(table, tuples_inserted) + TABLE_COUNT(table, tuples_updated) +
		TABLE_COUNT(table, tuples_deleted);
}

static TagEntry *
expectation(const PgStat_TableStatus *table)
{
	TagEntry   *entry = txc_tag_set_add(&expected, TABLE_STATUS(table, id), 0);

	if (entry->mask == 0)
	{
		entry->mask = MASK_ALL;
		entry->note = rows_before(table);
	}
	return entry;
}

/* Called after each row that has been captured. */
void
txc_direct_discount(Relation rel)
{
	if (rel->pgstat_info != NULL)
		expectation(rel->pgstat_info)->note++;
}

/* Every long value is written directly, to a TOAST table. */
static bool
may_have_readers(Oid relid)
{
	/* After the commit the catalogs are closed, and a change that nobody reads does no harm. */
	return !IsTransactionState() ||
		(get_rel_relkind(relid) != RELKIND_TOASTVALUE && get_rel_relkind(relid) != '\0' &&
		 get_rel_persistence(relid) != RELPERSISTENCE_TEMP);
}

/* Adds a change for each table that has been written directly since the last call. */
void
txc_direct_collect(TagSet *changes)
{
	if (!pgstat_track_counts)
	{
		txc_tag_set_add(changes, TAG_EVERYTHING, MASK_ALL);
		return;
	}
	for (PgStat_TableXactStatus *own = pgstat_get_xact_stack_level(1)->first; own; own = own->next)
	{
		Oid			relid = TABLE_STATUS(own->parent, id);
		int64		rows = own->tuples_inserted + own->tuples_updated + own->tuples_deleted;
		uint32		total = rows_before(own->parent) + rows;
		TagEntry   *entry;

		if (relid < FirstNormalObjectId || rows == 0)
			continue;
		entry = expectation(own->parent);
		if (entry->note != total && may_have_readers(relid))
			txc_tag_set_add(changes, txc_relation_tag(relid), ~MASK_DDL);
		entry->note = total;
	}
}

void
txc_direct_forget(void)
{
	txc_tag_set_clear(&expected);
}
