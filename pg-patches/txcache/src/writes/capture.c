/*
 * capture.c
 *		Wraps the heap's table access method.
 *
 * Every write of PostgreSQL's passes through these callbacks, whether from a statement,
 * COPY, a cascade, partition routing or logical replication, and no table needs a
 * trigger.  PostgreSQL keeps them in read-only memory and offers no hook, so we
 * unprotect that page for a moment, in the postmaster.  The routine keeps its
 * address, which other code compares.  For C code that goes round it, see direct.c.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "utils/rel.h"

#include "compat.h"
#include "constant.h"
#include "writes/capture.h"
#include "writes/ddl_changes.h"
#include "writes/rows.h"

static TableAmRoutine heap;
static bool installed;

static void
capture_insert(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
			   struct BulkInsertStateData *bulk)
{
	heap.tuple_insert(rel, slot, cid, options, bulk);
	txc_row_written(rel, NULL, slot);
}

static void
capture_insert_speculative(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
						   struct BulkInsertStateData *bulk, uint32 token)
{
	heap.tuple_insert_speculative(rel, slot, cid, options, bulk, token);
	txc_row_written(rel, NULL, slot);
}

/* The loser of a race for a key deletes its row again, which the statistics count. */
static void
capture_complete_speculative(Relation rel, TupleTableSlot *slot, uint32 token, bool succeeded)
{
	heap.tuple_complete_speculative(rel, slot, token, succeeded);
	if (!succeeded)
		txc_row_written(rel, NULL, slot);
}

static void
capture_multi_insert(Relation rel, TupleTableSlot **slots, int count, CommandId cid,
					 int options, struct BulkInsertStateData *bulk)
{
	heap.multi_insert(rel, slots, count, cid, options, bulk);
	for (int i = 0; i < count; i++)
		txc_row_written(rel, NULL, slots[i]);
}

static TM_Result
capture_delete(Relation rel, ItemPointer tid, CommandId cid, Snapshot snapshot,
			   Snapshot crosscheck, bool wait, TM_FailureData *failure, bool moving)
{
	ItemPointerData old = *tid;
	TM_Result	result;

	result = heap.tuple_delete(rel, tid, cid, snapshot, crosscheck, wait, failure, moving);
	if (result == TM_Ok)
		txc_row_written(rel, &old, NULL);
	return result;
}

static TM_Result
capture_update(Relation rel, ItemPointer tid, TupleTableSlot *slot, CommandId cid,
			   Snapshot snapshot, Snapshot crosscheck, bool wait, TM_FailureData *failure,
			   LockTupleMode *mode, TU_UpdateIndexes *indexes)
{
	ItemPointerData old = *tid;
	TM_Result	result;

	result = heap.tuple_update(rel, tid, slot, cid, snapshot, crosscheck, wait, failure,
							   mode, indexes);
	if (result == TM_Ok)
		txc_row_written(rel, &old, slot);
	return result;
}

/* Logical replication truncates without running a utility statement. */
static void
capture_new_storage(Relation rel, const RelFileLocator *locator, char persistence,
					TransactionId *freeze_xid, MultiXactId *min_multi)
{
	heap.relation_set_new_filelocator(rel, locator, persistence, freeze_xid, min_multi);
	if (rel->rd_createSubid == InvalidSubTransactionId)
		txc_ddl_touch(RelationGetRelid(rel));
}

/* PostgreSQL does this only to new and temporary tables, but other C code may to any. */
static void
capture_truncate(Relation rel)
{
	if (rel->rd_createSubid == InvalidSubTransactionId && !RelationUsesLocalBuffers(rel))
	{
		(void) GetTopTransactionId();
		txc_ddl_touch(RelationGetRelid(rel));
	}
	heap.relation_nontransactional_truncate(rel);
}

void
txc_capture_init(void)
{
	TableAmRoutine routine = heap = *GetHeapamTableAmRoutine();

	routine.tuple_insert = capture_insert;
	routine.tuple_insert_speculative = capture_insert_speculative;
	routine.tuple_complete_speculative = capture_complete_speculative;
	routine.multi_insert = capture_multi_insert;
	routine.tuple_delete = capture_delete;
	routine.tuple_update = capture_update;
	routine.relation_set_new_filelocator = capture_new_storage;
	routine.relation_nontransactional_truncate = capture_truncate;

	installed = txc_overwrite_constant(GetHeapamTableAmRoutine(), &routine, sizeof(routine));
	if (!installed)
		ereport(WARNING,
				errmsg("txcache cannot capture writes, so nothing will be cached"),
				errdetail("Could not unprotect the heap access method: %m."),
				errhint("Let the server call mprotect() on its own relocated data; "
						"a security policy is refusing it."));
}

bool
txc_capture_is_installed(void)
{
	return installed;
}
