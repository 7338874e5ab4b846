/*
 * xmax.c
 *		Rewrites a tuple's xmax, with WAL that a stock server can replay.
 */
#include "postgres.h"

#include "access/heapam_xlog.h"
#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"

#include "compat.h"
#include "xmax.h"

LockTupleMode
mip_lock_mode(MultiXactStatus status)
{
	switch (status)
	{
		case MultiXactStatusForKeyShare:
			return LockTupleKeyShare;
		case MultiXactStatusForShare:
			return LockTupleShare;
		case MultiXactStatusForNoKeyUpdate:
		case MultiXactStatusNoKeyUpdate:
			return LockTupleNoKeyExclusive;
		default:
			return LockTupleExclusive;
	}
}

static MultiXactStatus
status_of_sole_holder(HeapTupleHeader header)
{
	bool		keys = (header->t_infomask2 & HEAP_KEYS_UPDATED) != 0;

	if (!HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask))
		return keys ? MultiXactStatusUpdate : MultiXactStatusNoKeyUpdate;
	if (HEAP_XMAX_IS_KEYSHR_LOCKED(header->t_infomask))
		return MultiXactStatusForKeyShare;
	if (HEAP_XMAX_IS_SHR_LOCKED(header->t_infomask))
		return MultiXactStatusForShare;
	return keys ? MultiXactStatusForUpdate : MultiXactStatusForNoKeyUpdate;
}

Holders
mip_read_holders(HeapTupleHeader header)
{
	Holders		holders = {0};
	MultiXactMember sole = {HeapTupleHeaderGetRawXmax(header), status_of_sole_holder(header)};
	MultiXactMember *listed = &sole;
	int			nlisted = 1;

	if ((header->t_infomask & HEAP_XMAX_INVALID) || HEAP_LOCKED_UPGRADED(header->t_infomask))
		nlisted = 0;
	else if (header->t_infomask & HEAP_XMAX_IS_MULTI)
		nlisted = GetMultiXactIdMembers(sole.xid, &listed, false,
										HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask));

	holders.members = palloc((Max(nlisted, 0) + 1) * sizeof(MultiXactMember));
	for (int i = 0; i < nlisted; i++)
	{
		/* In this order, since a transaction is marked committed before it ends. */
		if (TransactionIdIsInProgress(listed[i].xid))
			holders.members[holders.count++] = listed[i];
		else if (ISUPDATE_from_mxstatus(listed[i].status))
		{
			holders.updated = TransactionIdDidCommit(listed[i].xid);
			holders.dead_updater = !holders.updated;
		}
	}
	if (nlisted > 0 && listed != &sole)
		pfree(listed);
	return holders;
}

/* The same record that locking a row writes. */
static void
log_lock(Buffer buffer, HeapTuple tuple)
{
	uint16		infomask = tuple->t_data->t_infomask;
	XLogRecPtr	end;
	xl_heap_lock record = {
		.LOCK_RECORD_XMAX = HeapTupleHeaderGetRawXmax(tuple->t_data),
		.offnum = ItemPointerGetOffsetNumber(&tuple->t_self),
		.infobits_set = XLHL_XMAX_IS_MULTI |
		((infomask & HEAP_XMAX_LOCK_ONLY) ? XLHL_XMAX_LOCK_ONLY : 0) |
		((infomask & HEAP_XMAX_EXCL_LOCK) ? XLHL_XMAX_EXCL_LOCK : 0) |
		((infomask & HEAP_XMAX_KEYSHR_LOCK) ? XLHL_XMAX_KEYSHR_LOCK : 0) |
		((tuple->t_data->t_infomask2 & HEAP_KEYS_UPDATED) ? XLHL_KEYS_UPDATED : 0)
	};

	XLogBeginInsert();
	XLogRegisterBuffer(0, buffer, REGBUF_STANDARD);
	XLogRegisterData((char *) &record, SizeOfHeapLock);
	end = XLogInsert(RM_HEAP_ID, XLOG_HEAP_LOCK);
	PageSetLSN(BufferGetPage(buffer), end);
}

/*
 * Makes xmax a MultiXact of these holders.  With a link, that is where the updater
 * among them has put the next version.  The tuple already has an xmax, so its page
 * is not all-frozen.
 */
void
mip_write_holders(Buffer buffer, HeapTuple tuple, const Holders *holders, ItemPointer link)
{
	static const uint16 lock_bits[] = {
		[LockTupleKeyShare] = HEAP_XMAX_KEYSHR_LOCK,
		[LockTupleShare] = HEAP_XMAX_SHR_LOCK,
		[LockTupleNoKeyExclusive] = HEAP_XMAX_EXCL_LOCK,
		[LockTupleExclusive] = HEAP_XMAX_EXCL_LOCK
	};
	HeapTupleHeader header = tuple->t_data;
	LockTupleMode strongest = LockTupleKeyShare;
	TransactionId updater = InvalidTransactionId;
	MultiXactId multi;

	for (int i = 0; i < holders->count; i++)
	{
		strongest = Max(strongest, mip_lock_mode(holders->members[i].status));
		if (ISUPDATE_from_mxstatus(holders->members[i].status))
			updater = holders->members[i].xid;
	}
	MultiXactIdSetOldestMember();
	multi = MultiXactIdCreateFromMembers(holders->count, holders->members);

	START_CRIT_SECTION();
	HeapTupleHeaderSetXmax(header, multi);
	header->t_infomask = (header->t_infomask & ~HEAP_XMAX_BITS) | HEAP_XMAX_IS_MULTI | lock_bits[strongest];
	header->t_infomask2 &= ~HEAP_KEYS_UPDATED;
	if (strongest == LockTupleExclusive)
		header->t_infomask2 |= HEAP_KEYS_UPDATED;
	if (!TransactionIdIsValid(updater))
	{
		header->t_infomask |= HEAP_XMAX_LOCK_ONLY;
		HeapTupleHeaderClearHotUpdated(header);
		header->t_ctid = tuple->t_self;
	}
	if (link != NULL)
	{
		HeapTupleHeaderClearHotUpdated(header);
		header->t_ctid = *link;
		PageSetPrunable(BufferGetPage(buffer), updater);
	}
	MarkBufferDirty(buffer);

	/* No stock record sets t_ctid alone. */
	if (link != NULL)
		log_newpage_buffer(buffer, true);
	else
		log_lock(buffer, tuple);
	END_CRIT_SECTION();
}
