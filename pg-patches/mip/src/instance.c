/*
 * instance.c
 *		Begins and prepares an instance.
 *
 * A site takes instances only in rising order of number, and a request's first site
 * hands the numbers out.  So once an instance has prepared, no lower one can still
 * come, and what the site reports then is all that its coordinator needs to decide.
 */
#include "postgres.h"

#include "access/sibling.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "fmgr.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "instance.h"
#include "outcome.h"
#include "rows.h"
#include "shadow.h"
#include "stop.h"

#define MAX_PREPARED_INSTANCES	16
#define MAX_FINGERPRINT_BYTES	128
#define MAX_RESULT_BYTES		(256 * 1024)

/* Stands for the gid that was voted with, so that a driver can keep the statement. */
#define OWN_GID "mip"

static int	lock_timeout_ms;

static Family family;
static bool is_instance;
static Outcome vote;
static bool holds_mutex;

/* For the client, once the instance has prepared. */
static char *report;

/* The last instance that this backend has prepared without shadows. */
static char plain_gid[GIDSIZE];
static TransactionId plain_xid;

PG_FUNCTION_INFO_V1(mip_begin);
PG_FUNCTION_INFO_V1(mip_vote);

bool
mip_is_instance(void)
{
	return is_instance;
}

static void
misuse(const char *message, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE), errmsg("%s", message), errhint("%s", hint));
}

static void
check_undecided(void)
{
	Outcome    *winner = mip_committed_outcome(&family);

	if (winner != NULL && winner->gid != NULL)
		ereport(ERROR, errcode(ERRCODE_MIP_DECIDED), errmsg("this request has already committed"));
	if (winner != NULL || mip_is_past_horizon(&family))
		ereport(ERROR, errcode(ERRCODE_MIP_EXPIRED), errmsg("this request is older than the retention of outcomes"));
}

/*
 * The first to prepare at the last site has prepared everywhere, and is the winner.  We
 * could only lose, and the caller can commit it without asking each site.
 */
static void
check_no_winner_prepared(void)
{
	List	   *prepared = mip_family_size(&family) == 0 ? NIL : mip_prepared_outcomes(&family);

	if (prepared != NIL)
		ereport(ERROR,
				errcode(ERRCODE_MIP_DECIDED),
				errmsg("this request has already prepared at every site"),
				errdetail_internal("%s", ((Outcome *) linitial(prepared))->gid));
}

/*
 * An instance can wait for an outsider that waits for a prepared sibling.  No deadlock
 * detector sees that cycle, since the prepared one waits for no lock.
 */
static void
bound_lock_waits(void)
{
	if (LockTimeout == 0 || LockTimeout > lock_timeout_ms)
		(void) set_config_option("lock_timeout", psprintf("%d", lock_timeout_ms),
								 PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

Datum
mip_begin(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("a request id must not be null"));
	PreventCommandDuringRecovery("mip.begin()");
	PreventCommandIfReadOnly("mip.begin()");
	if (!IsTransactionBlock() || IsSubTransaction() || TransactionIdIsValid(GetTopTransactionIdIfAny()))
		misuse("mip.begin() must come first in a transaction block", "Call it once, before any write or savepoint.");
	if (IsolationIsSerializable())
		misuse("an instance cannot be SERIALIZABLE", "Use READ COMMITTED or REPEATABLE READ.");

	mip_family_init(&family, text_to_cstring(PG_GETARG_TEXT_PP(0)));
	bound_lock_waits();
	mip_family_lock(&family, false);
	check_undecided();
	if (!PG_ARGISNULL(1) && PG_GETARG_BOOL(1))
		check_no_winner_prepared();
	mip_family_join(&family);
	mip_family_unlock(&family, false);
	is_instance = true;
	mip_rows_begin(&family);
	mip_stop_watch(&family);
	PG_RETURN_VOID();
}

Datum
mip_vote(PG_FUNCTION_ARGS)
{
	Outcome		cast = {0};
	const char *request;
	MemoryContext caller;

	if (!is_instance)
		misuse("mip.vote() needs an instance", "Call mip.begin() first, in the same transaction.");
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2) || PG_ARGISNULL(3))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("no argument of mip.vote() may be null"));

	caller = MemoryContextSwitchTo(TopTransactionContext);
	cast.gid = text_to_cstring(PG_GETARG_TEXT_PP(0));
	cast.instance = PG_GETARG_INT32(1);
	cast.fingerprint = text_to_cstring(PG_GETARG_TEXT_PP(2));
	cast.result = PG_GETARG_TEXT_P_COPY(3);
	MemoryContextSwitchTo(caller);

	request = mip_request_of_gid(cast.gid);
	if (request == NULL || strcmp(request, family.request) != 0 || strlen(cast.gid) >= GIDSIZE ||
		strcspn(cast.gid, " ") < request - cast.gid || cast.instance < 0 || cast.instance > PG_INT16_MAX)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a vote needs a gid of the form mip:TOKEN:SITES:REQUEST, and an instance from 0 to %d", PG_INT16_MAX));
	if (strlen(cast.fingerprint) > MAX_FINGERPRINT_BYTES || VARSIZE(cast.result) - VARHDRSZ > MAX_RESULT_BYTES)
		ereport(ERROR,
				errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a fingerprint can have %d bytes, and a result %d", MAX_FINGERPRINT_BYTES, MAX_RESULT_BYTES));
	vote = cast;
	PG_RETURN_VOID();
}

/* Commands that rewrite or index a table read headers in their own way, and would miss shadows. */
void
mip_check_utility(Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_CallStmt:
		case T_ClosePortalStmt:
		case T_ConstraintsSetStmt:
		case T_CopyStmt:
		case T_DeallocateStmt:
		case T_DeclareCursorStmt:
		case T_DoStmt:
		case T_ExecuteStmt:
		case T_ExplainStmt:
		case T_FetchStmt:
		case T_LockStmt:
		case T_PrepareStmt:
		case T_TransactionStmt:
		case T_VariableSetStmt:
		case T_VariableShowStmt:
			break;
		default:
			if (mip_has_shadows())
				ereport(ERROR,
						errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
						errmsg("an instance cannot run this command after it has written beside a sibling"),
						errhint("Settle the request, and run it again."));
	}
}

/* Gives the vote its number, and writes the report: that, and the tokens of all who are prepared here. */
static void
take_place_after(List *earlier)
{
	int32		highest = earlier == NIL ? 0 : ((Outcome *) llast(earlier))->instance;
	StringInfoData text;
	ListCell   *cell;

	foreach(cell, earlier)
		if (strcmp(((Outcome *) lfirst(cell))->fingerprint, vote.fingerprint) != 0)
			ereport(ERROR, errcode(ERRCODE_MIP_CONFLICT), errmsg("this request id is in use with other arguments"));
	if (list_length(earlier) >= MAX_PREPARED_INSTANCES)
		ereport(ERROR,
				errcode(ERRCODE_MIP_OVERTAKEN),
				errmsg("this request has %d prepared instances already", MAX_PREPARED_INSTANCES));
	if (vote.instance == 0)
		vote.instance = highest + 1;
	else if (vote.instance <= highest)
		ereport(ERROR, errcode(ERRCODE_MIP_OVERTAKEN), errmsg("a later instance of this request has prepared here"));

	initStringInfo(&text);
	appendStringInfo(&text, "%d", vote.instance);
	foreach(cell, lappend(earlier, &vote))
	{
		const char *token = ((Outcome *) lfirst(cell))->gid + strlen(SIBLING_GID_PREFIX);

		appendStringInfo(&text, " %.*s", (int) strcspn(token, ":"), token);
	}
	report = MemoryContextStrdup(TopMemoryContext, text.data);
	pfree(text.data);
}

/* Records the instance, and returns the gid to prepare it under.  Keeps the mutex. */
char *
mip_before_prepare(const char *gid)
{
	if (vote.gid == NULL || (strcmp(gid, OWN_GID) != 0 && strcmp(gid, vote.gid) != 0))
		misuse("an instance must vote before it prepares", "Call mip.vote(), and then PREPARE TRANSACTION '" OWN_GID "'.");

	/* They can wait for locks, and make more shadows. */
	AfterTriggerFireDeferred();

	mip_family_lock(&family, true);
	holds_mutex = true;
	PushActiveSnapshot(GetTransactionSnapshot());

	/* No sibling has committed, or it would have stopped us. */
	take_place_after(mip_family_size(&family) == 1 ? NIL : mip_prepared_outcomes(&family));
	vote.shadows = mip_shadows_pack();
	mip_insert_outcome(&family, &vote);
	PopActiveSnapshot();
	strlcpy(plain_gid, vote.shadows == NULL ? vote.gid : "", sizeof(plain_gid));
	plain_xid = GetTopTransactionId();
	return vote.gid;
}

/* Returns the xid of that instance if the gid is its own, and otherwise none. */
TransactionId
mip_own_plain_instance(const char *gid)
{
	return strcmp(gid, plain_gid) == 0 ? plain_xid : InvalidTransactionId;
}

static void
drop_report(void)
{
	if (report != NULL)
		pfree(report);
	report = NULL;
}

/*
 * Until the very end of PREPARE, whoever tried to finish us would find us busy.  The
 * mutex goes first, since a client that does not read can block the report.
 */
static void
after_prepare(void *unused)
{
	mip_family_unlock(&family, true);
	holds_mutex = false;
	if (whereToSendOutput == DestRemote)
	{
		StringInfoData message;
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		pq_beginmessage(&message, 'S');
		pq_sendstring(&message, "mip.prepared");
		pq_sendstring(&message, report);
		pq_endmessage(&message);
		MemoryContextSwitchTo(caller);
	}
	drop_report();
}

static void
end_instance(void)
{
	is_instance = false;
	vote = (Outcome) {0};
	mip_rows_end();
	mip_stop_watch(NULL);
}

static void
on_transaction(XactEvent event, void *unused)
{
	static MemoryContextCallback at_the_very_end = {.func = after_prepare};

	if (!is_instance)
		return;
	if (event == XACT_EVENT_PRE_COMMIT || (event == XACT_EVENT_PRE_PREPARE && !holds_mutex))
		misuse("an instance cannot commit in one phase", "Call mip.vote(), and then PREPARE TRANSACTION '" OWN_GID "'.");
	else if (event == XACT_EVENT_PREPARE)
	{
		MemoryContextRegisterResetCallback(TopTransactionContext, &at_the_very_end);
		end_instance();
	}
	else if (event == XACT_EVENT_ABORT)
	{
		/* An abort releases the session's locks too. */
		holds_mutex = false;
		drop_report();
		end_instance();
	}
}

/* A PREPARE that fails inside a savepoint ends only that, and with it the row. */
static void
on_subtransaction(SubXactEvent event, SubTransactionId own, SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && holds_mutex)
	{
		mip_family_unlock(&family, true);
		holds_mutex = false;
		vote = (Outcome) {0};
		drop_report();
	}
}

void
mip_instance_init(void)
{
	DefineCustomIntVariable("mip.lock_timeout", "Longest that an instance waits for a lock.",
							"It bounds a wait cycle through a prepared sibling, which is not detected.",
							&lock_timeout_ms, 5000, 1, INT_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
	RegisterXactCallback(on_transaction, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
}
