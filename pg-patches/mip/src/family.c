/*
 * family.c
 *		Keeps track of a family in the lock manager.
 *
 * Locks outlast PREPARE, a crash and a promotion, and vanish with their transaction,
 * which is just what membership must do.  There are four kinds:
 *
 * - The mutex orders every change to the family: joining, preparing, stopping and
 *   finishing.  It is never held while a client is waited for.
 * - Each instance holds the family's roll, so that the running ones can be listed.
 * - Each also holds a badge made of the family and its own xid.
 * - The stop lock tells running instances to roll back; see stop.c.
 *
 * Two requests with one tag would be taken for siblings, and their ids may come from
 * strangers.  So every bit of a tag comes from SHA-256.
 */
#include "postgres.h"

#include "access/sibling.h"
#include "access/subtrans.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "common/cryptohash.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/sinvaladt.h"

#include "compat.h"
#include "family.h"

#define MUTEX_AT	0
#define STOP_AT		8
#define ROLL_AT		16

static void
digest_of(uint32 number, const void *bytes, size_t length, uint8 *digest)
{
	pg_cryptohash_ctx *hash = pg_cryptohash_create(PG_SHA256);

	if (pg_cryptohash_init(hash) < 0 ||
		pg_cryptohash_update(hash, (uint8 *) &number, sizeof(number)) < 0 ||
		pg_cryptohash_update(hash, bytes, length) < 0 ||
		pg_cryptohash_final(hash, digest, PG_SHA256_DIGEST_LENGTH) < 0)
		elog(ERROR, "could not compute SHA-256: %s", pg_cryptohash_error(hash));
	pg_cryptohash_free(hash);
}

static LOCKTAG
tag_of(const uint8 *bits)
{
	LOCKTAG		tag;

	memcpy(&tag, bits, sizeof(tag));
	tag.locktag_type = LOCKTAG_USERLOCK;
	tag.locktag_lockmethodid = DEFAULT_LOCKMETHOD;
	return tag;
}

static LOCKTAG
badge_of(const Family *family, TransactionId xid)
{
	uint8		digest[PG_SHA256_DIGEST_LENGTH];

	digest_of(xid, family->digest, sizeof(family->digest), digest);
	return tag_of(digest);
}

void
mip_family_init(Family *family, const char *request)
{
	size_t		length = strlen(request);

	if (length == 0 || length > MAX_REQUEST_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a request id must have from 1 to %d bytes", MAX_REQUEST_BYTES));
	strcpy(family->request, request);
	digest_of(MyDatabaseId, request, length, family->digest);
}

/* Returns the last part of "mip:TOKEN:SITES:REQUEST", or NULL for any other text. */
const char *
mip_request_of_gid(const char *gid)
{
	const char *colon;

	if (strncmp(gid, SIBLING_GID_PREFIX, strlen(SIBLING_GID_PREFIX)) != 0)
		return NULL;
	colon = strchr(gid + strlen(SIBLING_GID_PREFIX), ':');
	colon = colon == NULL ? NULL : strchr(colon + 1, ':');
	return colon == NULL ? NULL : colon + 1;
}

/* PREPARE would take a transaction's lock with it, so there the session holds it. */
void
mip_family_lock(const Family *family, bool past_prepare)
{
	LOCKTAG		mutex = tag_of(family->digest + MUTEX_AT);

	(void) LockAcquire(&mutex, ExclusiveLock, past_prepare, false);
}

void
mip_family_unlock(const Family *family, bool past_prepare)
{
	LOCKTAG		mutex = tag_of(family->digest + MUTEX_AT);

	LockRelease(&mutex, ExclusiveLock, past_prepare);
}

/* The caller holds the mutex, and is in no subtransaction. */
void
mip_family_join(const Family *family)
{
	LOCKTAG		roll = tag_of(family->digest + ROLL_AT);
	LOCKTAG		badge = badge_of(family, GetTopTransactionId());

	(void) LockAcquire(&roll, ShareLock, false, false);
	(void) LockAcquire(&badge, ShareLock, false, false);
}

/* Is the xid that of a running or prepared instance, or of a subtransaction of one? */
bool
mip_family_has(const Family *family, TransactionId xid)
{
	LOCKTAG		badge;

	if (!TransactionIdIsNormal(xid) || !TransactionIdIsInProgress(xid))
		return false;
	badge = badge_of(family, SubTransGetTopmostTransaction(xid));
	return LockWaiterCount(&badge) > 0;
}

/* Returns the process that is still in this transaction, or 0 if it has prepared or ended. */
int
mip_process_of(VirtualTransactionId instance)
{
	volatile PGPROC *proc = ProcNumberGetProc(PROC_NUMBER(instance));
	int			pid = proc == NULL ? 0 : proc->pid;

	return pid != 0 && PROC_LOCAL_XID(proc) == instance.localTransactionId ? pid : 0;
}

static VirtualTransactionId *
members(const Family *family, int *count)
{
	LOCKTAG		roll = tag_of(family->digest + ROLL_AT);

	return GetLockConflicts(&roll, ExclusiveLock, count);
}

/* Lists the instances that have neither prepared nor ended. */
VirtualTransactionId *
mip_family_running(const Family *family, int *count)
{
	int			nmembers;
	VirtualTransactionId *instances = members(family, &nmembers);

	*count = 0;
	for (int i = 0; i < nmembers; i++)
		if (mip_process_of(instances[i]) != 0)
			instances[(*count)++] = instances[i];
	return instances;
}

/* Counts the running and the prepared, this backend's included, and perhaps one that has just ended. */
int
mip_family_size(const Family *family)
{
	LOCKTAG		roll = tag_of(family->digest + ROLL_AT);

	return LockWaiterCount(&roll);
}

/* The caller holds the mutex, so a prepared instance stays so. */
bool
mip_family_has_prepared(const Family *family)
{
	int			count;
	VirtualTransactionId *instances = members(family, &count);

	for (int i = 0; i < count; i++)
	{
		bool		has_more;
		TransactionId xid = VirtualTransactionIdIsRecoveredPreparedXact(instances[i]) ?
			instances[i].localTransactionId : TwoPhaseGetXidByVirtualXID(instances[i], &has_more);

		if (mip_family_has(family, xid))
			return true;
	}
	return false;
}

void
mip_family_set_stopping(const Family *family, bool is_stopping)
{
	LOCKTAG		stop = tag_of(family->digest + STOP_AT);

	if (is_stopping)
		(void) LockAcquire(&stop, ExclusiveLock, false, false);
	else
		LockRelease(&stop, ExclusiveLock, false);
}

bool
mip_family_is_stopping(const Family *family)
{
	LOCKTAG		stop = tag_of(family->digest + STOP_AT);

	return LockWaiterCount(&stop) > 0;
}
