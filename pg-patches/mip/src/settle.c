/*
 * settle.c
 *		Shows a family to coordinators, and carries out what they decide.
 *
 * Whoever may begin an instance may finish any, since a request must be able to
 * outlive the credentials that it began with.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "replication/message.h"
#include "replication/syncrep.h"
#include "storage/procarray.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "instance.h"
#include "outcome.h"
#include "settle.h"
#include "shadow.h"
#include "stop.h"

PG_FUNCTION_INFO_V1(mip_instances);

static void
show(ReturnSetInfo *set, const char *state, const Outcome *outcome)
{
	Datum		values[5] = {CStringGetTextDatum(state)};
	bool		nulls[5] = {false, true, true, true, true};

	if (outcome != NULL && outcome->gid != NULL)
	{
		memset(nulls, false, sizeof(nulls));
		values[1] = CStringGetTextDatum(outcome->gid);
		values[2] = Int32GetDatum(outcome->instance);
		values[3] = CStringGetTextDatum(outcome->fingerprint);
		values[4] = PointerGetDatum(outcome->result);
	}
	tuplestore_putvalues(set->setResult, set->setDesc, values, nulls);
}

/*
 * What we show may not have reached a synchronous standby, if its wait for that was
 * cut short by a signal or a restart.  This write makes our commit wait until it has.
 */
static void
await_standbys_at_commit(void)
{
	if (SyncRepStandbyNames != NULL && SyncRepStandbyNames[0] != '\0')
		(void) log_empty_message("mip");
}

Datum
mip_instances(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;
	Family		family;
	Outcome    *winner;
	List	   *prepared = NIL;
	ListCell   *cell;
	int			running;

	/* A standby lags, and knows nothing of what is running. */
	PreventCommandDuringRecovery("mip.instances()");
	if (mip_is_instance())
		ereport(ERROR,
				errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("mip.instances() cannot run inside an instance"));
	InitMaterializedSRF(fcinfo, 0);
	mip_family_init(&family, text_to_cstring(PG_GETARG_TEXT_PP(0)));

	mip_family_lock(&family, false);
	if (PG_GETARG_BOOL(1))
		mip_stop_running(&family);
	winner = mip_committed_outcome(&family);
	if (winner != NULL)
		show(set, winner->gid == NULL ? "expired" : "committed", winner);
	else
	{
		if (mip_is_past_horizon(&family))
			show(set, "expired", NULL);
		prepared = mip_prepared_outcomes(&family);
		foreach(cell, prepared)
			show(set, "prepared", lfirst(cell));
	}
	(void) mip_family_running(&family, &running);
	if (running > 0)
		show(set, "running", NULL);
	mip_family_unlock(&family, false);
	if (winner != NULL || prepared != NIL)
		await_standbys_at_commit();
	return (Datum) 0;
}

static void
check_granted(void)
{
	Oid			arguments[] = {TEXTOID, BOOLOID};
	Oid			begin = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("begin"),
										PointerGetDatum(buildoidvector(arguments, lengthof(arguments))),
										ObjectIdGetDatum(get_namespace_oid("mip", false)));

	if (function_aclcheck(begin, GetUserId()) != ACLCHECK_OK)
		ereport(ERROR,
				errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to finish an instance"),
				errhint("Run: GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA mip TO <the role>"));
}

/* Losers end before the stamps, and those come before the commit.  Each step can be repeated. */
static void
clear_the_way(const Family *family, List *prepared, const Outcome *winner)
{
	ListCell   *cell;

	foreach(cell, prepared)
		if (lfirst(cell) != winner)
			FinishPreparedTransaction(((Outcome *) lfirst(cell))->gid, false);
	mip_stop_running(family);
	if (winner->shadows != NULL)
		mip_shadows_stamp(winner->shadows);
}

/* The usual case: a session finishes its own instance, which has met no sibling. */
static bool
needs_no_clearing(const Family *family, const char *gid)
{
	TransactionId xid = mip_own_plain_instance(gid);

	return TransactionIdIsValid(xid) && mip_family_size(family) == 1 && TransactionIdIsInProgress(xid);
}

/*
 * Keeps the mutex until the statement's end, and leaves the session acting as a
 * superuser.  The caller undoes that, as an abort would.
 */
bool
mip_before_finish(const char *gid, bool commits)
{
	const char *request = mip_request_of_gid(gid);
	Family		family;
	List	   *prepared;
	Outcome    *own = NULL;
	ListCell   *cell;

	if (request == NULL || !OidIsValid(get_extension_oid("mip", true)))
		return false;
	PreventCommandDuringRecovery("finishing an instance");
	check_granted();
	mip_family_init(&family, request);
	mip_family_lock(&family, false);
	if (needs_no_clearing(&family, gid))
	{
		SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, SECURITY_LOCAL_USERID_CHANGE);
		return true;
	}

	PushActiveSnapshot(GetTransactionSnapshot());
	prepared = mip_prepared_outcomes(&family);
	PopActiveSnapshot();
	foreach(cell, prepared)
		if (strcmp(((Outcome *) lfirst(cell))->gid, gid) == 0)
			own = lfirst(cell);
	if (own == NULL)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("instance \"%s\" is not prepared in this database", gid),
				errhint("mip.instances() shows what has become of its request."));

	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, SECURITY_LOCAL_USERID_CHANGE);
	if (commits)
		clear_the_way(&family, prepared, own);
	return true;
}
