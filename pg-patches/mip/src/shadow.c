/*
 * shadow.c
 *		Remembers shadows while their transaction runs, packs them when it prepares,
 *		and stamps them into their headers if it wins.
 */
#include "postgres.h"

#include <signal.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "lib/stringinfo.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "shadow.h"
#include "xmax.h"

/* Each costs two page images of WAL. */
#define MAX_SHADOWS 100000

/* A prepared sibling keeps its packed shadows on disk, perhaps across an upgrade. */
#define PACKED_FORMAT 1

typedef struct ShadowKey
{
	Oid			relation;
	BlockNumber block;
	uint32		offset;
} ShadowKey;

typedef struct Shadow
{
	ShadowKey	key;
	RelFileLocator file;
	ItemPointerData link;		/* the t_ctid that the tuple is owed */
	TransactionId xid;			/* the xmax that it is owed */
	CommandId	cid;
} Shadow;

static HTAB *shadows;

#ifdef MIP_CRASH_POINTS
int			mip_crash_after_stamps = -1;

static void
crash_point(int stamps)
{
	if (stamps == mip_crash_after_stamps)
	{
		XLogFlush(XactLastRecEnd);
		kill(MyProcPid, SIGKILL);
	}
}
#else
#define crash_point(stamps) ((void) (stamps))
#endif

static ShadowKey
key_of(Oid relation, ItemPointer tid)
{
	return (ShadowKey) {relation, ItemPointerGetBlockNumber(tid), ItemPointerGetOffsetNumber(tid)};
}

/* One that was made in a savepoint ends when that is rolled back. */
static bool
stands(const Shadow *shadow)
{
	return shadow != NULL && TransactionIdIsCurrentTransactionId(shadow->xid);
}

static Shadow *
find(HeapTuple tuple)
{
	ShadowKey	key;
	Shadow	   *shadow;

	if (shadows == NULL)
		return NULL;
	key = key_of(tuple->t_tableOid, &tuple->t_self);
	shadow = hash_search(shadows, &key, HASH_FIND, NULL);
	return stands(shadow) ? shadow : NULL;
}

bool
mip_has_shadows(void)
{
	return shadows != NULL;
}

/* After an error here the write is rolled back with its (sub)transaction. */
void
mip_shadow_add(Relation relation, ItemPointer tid, ItemPointer link, CommandId cid)
{
	ShadowKey	key = key_of(RelationGetRelid(relation), tid);
	Shadow	   *shadow;

	if (shadows == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(ShadowKey),.entrysize = sizeof(Shadow),.hcxt = TopTransactionContext};

		shadows = hash_create("mip shadows", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	if (hash_get_num_entries(shadows) >= MAX_SHADOWS)
		ereport(ERROR,
				errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("an instance can write at most %d rows that a sibling holds", MAX_SHADOWS),
				errhint("Settle the request, and run it again."));
	shadow = hash_search(shadows, &key, HASH_ENTER, NULL);
	*shadow = (Shadow) {key, relation->rd_locator, *link, GetCurrentTransactionId(), cid};
}

/* If we have shadowed the tuple, says in which command. */
bool
mip_shadow_command(HeapTuple tuple, CommandId *cid)
{
	Shadow	   *shadow = find(tuple);

	if (shadow != NULL)
		*cid = shadow->cid;
	return shadow != NULL;
}

bool
mip_shadow_link(HeapTuple tuple, ItemPointer link, TransactionId *xmax)
{
	Shadow	   *shadow = find(tuple);

	if (shadow != NULL)
	{
		*link = shadow->link;
		*xmax = shadow->xid;
	}
	return shadow != NULL;
}

/* Their memory goes with the transaction's. */
void
mip_shadows_forget(void)
{
	shadows = NULL;
}

/* Returns NULL if there are none. */
bytea *
mip_shadows_pack(void)
{
	StringInfoData out;
	HASH_SEQ_STATUS scan;
	Shadow	   *shadow;

	if (shadows == NULL)
		return NULL;
	pq_begintypsend(&out);
	pq_sendbyte(&out, PACKED_FORMAT);
	hash_seq_init(&scan, shadows);
	while ((shadow = hash_seq_search(&scan)) != NULL)
	{
		if (!stands(shadow))
			continue;
		pq_sendint32(&out, shadow->file.spcOid);
		pq_sendint32(&out, shadow->file.dbOid);
		pq_sendint32(&out, shadow->file.relNumber);
		pq_sendint32(&out, shadow->key.block);
		pq_sendint16(&out, shadow->key.offset);
		pq_sendint32(&out, ItemPointerGetBlockNumberNoCheck(&shadow->link));
		pq_sendint16(&out, ItemPointerGetOffsetNumberNoCheck(&shadow->link));
		pq_sendint32(&out, shadow->xid);
	}
	return pq_endtypsend(&out);
}

static ItemPointerData
unpack_tid(StringInfo in)
{
	ItemPointerData tid;
	BlockNumber block = pq_getmsgint(in, 4);
	OffsetNumber offset = pq_getmsgint(in, 2);

	ItemPointerSet(&tid, block, offset);
	return tid;
}

static void
damaged(RelFileLocator file, ItemPointer tid, const char *how)
{
	ereport(ERROR,
			errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("cannot commit a sibling, because tuple (%u,%u) of relation file %u %s",
				   ItemPointerGetBlockNumber(tid), ItemPointerGetOffsetNumber(tid), file.relNumber, how));
}

/*
 * Makes a shadower the tuple's updater, unless an interrupted commit has done so.
 * The relation is not opened: the winner's own lock keeps it in place, and a lock of
 * ours could queue behind DDL that waits for the winner.
 */
static void
stamp(RelFileLocator file, ItemPointer tid, ItemPointer link, TransactionId xid)
{
	Buffer		buffer = ReadBufferWithoutRelcache(file, MAIN_FORKNUM, ItemPointerGetBlockNumber(tid),
												   RBM_NORMAL, NULL, true);
	Page		page = BufferGetPage(buffer);
	OffsetNumber offset = ItemPointerGetOffsetNumber(tid);
	HeapTupleData tuple = {.t_self = *tid};
	TransactionId updater = InvalidTransactionId;
	bool		is_held = false;
	Holders		holders;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	if (offset > PageGetMaxOffsetNumber(page) || !ItemIdIsNormal(PageGetItemId(page, offset)))
		damaged(file, tid, "is gone");
	if (PageIsAllVisible(page))
		damaged(file, tid, "is on an all-visible page");
	tuple.t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset));

	holders = mip_read_holders(tuple.t_data);
	for (int i = 0; i < holders.count; i++)
	{
		is_held |= holders.members[i].status == MultiXactStatusForUpdate;
		if (ISUPDATE_from_mxstatus(holders.members[i].status))
			updater = holders.members[i].xid;
	}
	if (!is_held || holders.updated || (TransactionIdIsValid(updater) && updater != xid))
		damaged(file, tid, "is no longer its to write");

	if (updater != xid)
	{
		holders.members[holders.count++] = (MultiXactMember) {xid, MultiXactStatusUpdate};
		mip_write_holders(buffer, &tuple, &holders, link);
	}
	UnlockReleaseBuffer(buffer);
	pfree(holders.members);
}

/* Every other instance of the family has ended. */
void
mip_shadows_stamp(const bytea *packed)
{
	StringInfoData in = {.data = (char *) VARDATA_ANY(packed),.len = VARSIZE_ANY_EXHDR(packed)};
	int			format = pq_getmsgbyte(&in);
	int			stamps = 0;

	if (format != PACKED_FORMAT)
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("this sibling was prepared in format %d, and the extension reads %d", format, PACKED_FORMAT),
				errhint("Commit it with the version of the extension that prepared it."));
	crash_point(stamps);
	while (in.cursor < in.len)
	{
		RelFileLocator file;
		ItemPointerData tid;
		ItemPointerData link;

		CHECK_FOR_INTERRUPTS();
		file.spcOid = pq_getmsgint(&in, 4);
		file.dbOid = pq_getmsgint(&in, 4);
		file.relNumber = pq_getmsgint(&in, 4);
		tid = unpack_tid(&in);
		link = unpack_tid(&in);
		stamp(file, &tid, &link, pq_getmsgint(&in, 4));
		crash_point(++stamps);
	}
}
