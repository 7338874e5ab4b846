/*
 * rows.c
 *		Lets an instance past the rows that its siblings hold.
 *
 * Invariants:
 *
 * - A tuple has at most one live updater.  An instance becomes it only while no
 *   sibling's hold conflicts, and otherwise shadows.
 * - A shadower holds the tuple FOR UPDATE until it ends.  So outsiders wait for every
 *   sibling in the stock way, and nothing is handed over when one aborts.
 * - An instance waits for outsiders as any transaction would.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/sibling.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "rows.h"
#include "shadow.h"
#include "xmax.h"

/* What a tuple's holders mean for one claim. */
typedef struct Contest
{
	bool		with_sibling;
	TransactionId blocker;		/* an outsider to wait for */
	bool		is_held;		/* by us, strongly enough */
	int			nbystanders;	/* outsiders that need no waiting for */
	MultiXactMember *bystanders;
} Contest;

static const Family *own_family;

static bool
is_sibling(TransactionId xid)
{
	return !TransactionIdIsCurrentTransactionId(xid) && mip_family_has(own_family, xid);
}

static bool
modes_conflict(LockTupleMode one, LockTupleMode other)
{
	LockTupleMode weaker = Min(one, other);
	LockTupleMode stronger = Max(one, other);

	return stronger == LockTupleExclusive || (stronger == LockTupleNoKeyExclusive && weaker != LockTupleKeyShare);
}

/* A shadow is held FOR UPDATE, since a later key-sharer could not find its new version. */
static MultiXactStatus
status_to_hold(const SiblingClaim *claim)
{
	static const MultiXactStatus of_mode[] = {
		[LockTupleKeyShare] = MultiXactStatusForKeyShare,
		[LockTupleShare] = MultiXactStatusForShare,
		[LockTupleNoKeyExclusive] = MultiXactStatusForNoKeyUpdate,
		[LockTupleExclusive] = MultiXactStatusForUpdate
	};

	return of_mode[claim->writes ? LockTupleExclusive : claim->mode];
}

static Contest
size_up(const Holders *holders, const SiblingClaim *claim)
{
	Contest		contest = {.bystanders = palloc((holders->count + 1) * sizeof(MultiXactMember))};

	for (int i = 0; i < holders->count; i++)
	{
		MultiXactMember holder = holders->members[i];
		LockTupleMode mode = mip_lock_mode(holder.status);

		if (TransactionIdIsCurrentTransactionId(holder.xid))
			contest.is_held |= mode >= mip_lock_mode(status_to_hold(claim));
		else if (is_sibling(holder.xid))
			contest.with_sibling |= modes_conflict(mode, claim->mode) || ISUPDATE_from_mxstatus(holder.status);
		else if (modes_conflict(mode, claim->mode))
			contest.blocker = holder.xid;
		else
			contest.bystanders[contest.nbystanders++] = holder;
	}
	return contest;
}

static TM_Result
outwait(TransactionId blocker, Relation relation, HeapTuple tuple, Buffer buffer, SiblingClaim *claim)
{
	if (claim->wait_policy == LockWaitSkip)
		return TM_WouldBlock;
	if (claim->wait_policy == LockWaitError)
		ereport(ERROR,
				errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not obtain lock on row in relation \"%s\"", RelationGetRelationName(relation)));
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	XactLockTableWait(blocker, relation, &tuple->t_self, XLTW_Lock);
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	claim->again = true;
	return TM_BeingModified;
}

static void
join(Holders *holders, const Contest *contest, HeapTuple tuple, Buffer buffer, SiblingClaim *claim)
{
	/* With a sibling beside us, xmax is a MultiXact either way. */
	if (!contest->is_held)
	{
		holders->members[holders->count++] = (MultiXactMember) {GetCurrentTransactionId(), status_to_hold(claim)};
		mip_write_holders(buffer, tuple, holders, NULL);
	}
	if (claim->writes && contest->nbystanders > 0)
	{
		MultiXactIdSetOldestMember();
		claim->bystanders = MultiXactIdCreateFromMembers(contest->nbystanders, contest->bystanders);
	}
}

/*
 * In any other, we would wait for the sibling, which is an error.  Logical decoding
 * follows a catalog's command ids, and a crash empties an unlogged table under a
 * prepared shadow.
 */
static bool
can_be_shared(Relation relation)
{
	return RelationNeedsWAL(relation) && !IsCatalogRelation(relation) && !RelationIsUsedAsCatalogTable(relation);
}

static TM_Result
claim_tuple(Relation relation, HeapTuple tuple, CommandId cid, Buffer buffer, SiblingClaim *claim)
{
	TM_Result	result;
	Holders		holders;
	Contest		contest;

	if (mip_shadow_command(tuple, &claim->cmax))
	{
		claim->settled = true;
		return claim->cmax >= cid ? TM_SelfModified : TM_Invisible;
	}
	result = HeapTupleSatisfiesUpdate(tuple, cid, buffer);
	if (result != TM_BeingModified || !can_be_shared(relation))
		return result;

	holders = mip_read_holders(tuple->t_data);
	contest = size_up(&holders, claim);
	claim->settled = contest.with_sibling;
	if (!contest.with_sibling)
	{
		/* heap_update() assumes that no dead updater stands beside a strong lock of ours. */
		if (claim->writes && holders.dead_updater && holders.count > 0)
			mip_write_holders(buffer, tuple, &holders, NULL);
	}
	else if (holders.updated)
		result = ItemPointerEquals(&tuple->t_self, &tuple->t_data->t_ctid) ? TM_Deleted : TM_Updated;
	else if (TransactionIdIsValid(contest.blocker))
		result = outwait(contest.blocker, relation, tuple, buffer, claim);
	else
	{
		join(&holders, &contest, tuple, buffer, claim);
		result = TM_Ok;
	}
	pfree(holders.members);
	pfree(contest.bystanders);
	return result;
}

static bool
still_visible(HeapTuple tuple, Snapshot snapshot)
{
	CommandId	cmax;
	bool		is_shadowed = mip_shadow_command(tuple, &cmax);

	if (snapshot->snapshot_type == SNAPSHOT_MVCC)
		return !is_shadowed || cmax >= snapshot->curcid;
	if (snapshot->snapshot_type != SNAPSHOT_DIRTY || IsCatalogRelationOid(tuple->t_tableOid))
		return !is_shadowed;

	/* A dirty snapshot names whom its caller must wait for. */
	if (is_shadowed || is_sibling(snapshot->xmin))
	{
		snapshot->xmin = snapshot->xmax = InvalidTransactionId;
		snapshot->speculativeToken = 0;
		return false;
	}
	if (is_sibling(snapshot->xmax))
		snapshot->xmax = InvalidTransactionId;
	return true;
}

void
mip_rows_begin(const Family *family)
{
	static const SiblingHooks hooks = {
		.is_sibling = is_sibling,
		.claim = claim_tuple,
		.shadowed = mip_shadow_add,
		.shadow_link = mip_shadow_link,
		.still_visible = still_visible
	};

	own_family = family;
	sibling_hooks = &hooks;
}

void
mip_rows_end(void)
{
	sibling_hooks = NULL;
	mip_shadows_forget();
}
