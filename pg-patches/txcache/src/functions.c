/*
 * functions.c
 *		The SQL functions.  Their replies are described in pg-patches/txcache/PROTOCOL.md.
 *
 * A database keeps its old definitions until ALTER EXTENSION UPDATE, so a symbol here
 * must never change its arguments.  New ones take a new symbol.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "client.h"
#include "compat.h"
#include "pins/defaults.h"
#include "pins/enter.h"
#include "pins/era.h"
#include "pins/era_lifecycle.h"
#include "pins/exclusive.h"
#include "pins/feed.h"
#include "pins/holder.h"
#include "pins/lease.h"
#include "pins/live.h"
#include "pins/news.h"
#include "pins/pin.h"
#include "pins/reload.h"
#include "pins/scope.h"
#include "reads/executor.h"
#include "writes/capture.h"
#include "writes/rows.h"

#define PROTOCOL_VERSION 5

/* Above these bits, enter's first argument has the process ID by which the client knows us. */
#define SUBSCRIBER_BITS 40
#define SUBSCRIBER(word) ((uint64) (word) & ((UINT64CONST(1) << SUBSCRIBER_BITS) - 1))

/* Changes in one reply.  A transaction should not wait for a long backlog. */
#define FEED_LIMIT	131072
#define ENTER_LIMIT 4096

/* In place of a pin: as far back as one reply can go. */
#define SINCE_HISTORY PG_UINT64_MAX

typedef enum Status
{
	REPLY_OK,
	REPLY_NO_CAPTURE,
	REPLY_STANDBY,
	REPLY_NOT_GRANTED,
	REPLY_NO_ERA,
	REPLY_UNFIT_TRANSACTION,
	REPLY_OTHER_PROTOCOL
} Status;

PG_FUNCTION_INFO_V1(txcache_feed);
PG_FUNCTION_INFO_V1(txcache_enter);
PG_FUNCTION_INFO_V1(txcache_evict);
PG_FUNCTION_INFO_V1(txcache_status);

static void
begin_reply(StringInfo reply, Status status)
{
	pq_begintypsend(reply);
	pq_sendbyte(reply, PROTOCOL_VERSION);
	pq_sendbyte(reply, status);
}

static Datum
refuse(Status status)
{
	StringInfoData reply;

	begin_reply(&reply, status);
	PG_RETURN_BYTEA_P(pq_endtypsend(&reply));
}

static Status
server_status(void)
{
	if (!txc_capture_is_installed())
		return REPLY_NO_CAPTURE;
	if (RecoveryInProgress())
		return REPLY_STANDBY;
	if (FullTransactionIdIsValid(GetTopFullTransactionIdIfAny()) || IsInParallelMode())
		return REPLY_UNFIT_TRANSACTION;
	return REPLY_OK;
}

/* A refused client asks again each second, so the log has it once for a session. */
static Datum
refuse_protocol(int32 protocol)
{
	static bool logged;

	if (!logged)
		ereport(LOG,
				errmsg("the txcache extension speaks protocol %d and this client %d",
					   PROTOCOL_VERSION, protocol),
				errhint("Upgrade %s.  The client runs uncached until then.",
						protocol < PROTOCOL_VERSION ? "the client's TxCache" : "the extension"));
	logged = true;
	return refuse(REPLY_OTHER_PROTOCOL);
}

/* Takes a pin, renews the subscriber's lease, and returns the changes since its last. */
Datum
txcache_feed(PG_FUNCTION_ARGS)
{
	int32		protocol = PG_GETARG_INT32(0);
	uint64		subscriber = SUBSCRIBER(PG_GETARG_INT64(1));
	uint64		era_id = PG_GETARG_INT64(2);
	uint64		since = PG_GETARG_INT64(3);
	uint64		lease_from = PG_GETARG_INT64(4);
	Status		status = server_status();
	StringInfoData reply;
	Era		   *era;
	uint64		pin;
	uint64		id;

	if (protocol != PROTOCOL_VERSION)
		return refuse_protocol(protocol);
	if (status != REPLY_OK)
		return refuse(status);

	txc_exclusive_end_feed_if_in_the_way();
	txc_holder_launch();
	begin_reply(&reply, REPLY_OK);
	era = txc_era_begin();
	if (era == NULL)
		return refuse(REPLY_NO_ERA);

	txc_reload_check_without_holder(era);
	pin = txc_pin_take(era);
	if (pin == 0)
	{
		txc_era_unlock(era);
		return refuse(REPLY_NO_ERA);
	}
	if (lease_from != 0 && (era_id != era->id || lease_from > pin))
		lease_from = pin;
	pq_sendint64(&reply, era->id);
	pq_sendint64(&reply, pin);
	pq_sendint64(&reply, txc_lease_renew(era, subscriber, lease_from));
	pq_sendint64(&reply, txc_now_ms());
	pq_sendint64(&reply, txc_feed_reach(era, Min(txc_feed_size, FEED_LIMIT) / 4));
	pq_sendint64(&reply, era->seal[0]);
	pq_sendint64(&reply, era->seal[1]);
	txc_news_note_sent(era, subscriber, pin);

	/* Copying many changes must not keep out the commits that only want a token. */
	id = era->id;
	if (era_id == id && since != pin)
	{
		txc_era_unlock(era);
		LWLockAcquire(era->lock, LW_SHARED);
	}
	if (era->id != id)
	{
		txc_era_unlock(era);
		return refuse(REPLY_NO_ERA);
	}
	if (since == SINCE_HISTORY)
		since = txc_feed_reach(era, FEED_LIMIT);
	txc_feed_read(era, era_id == id ? since : 0, pin, FEED_LIMIT, &reply);
	txc_era_unlock(era);

	/* If the era has only now begun. */
	txc_holder_launch();
	PG_RETURN_BYTEA_P(pq_endtypsend(&reply));
}

static Status
enter_status(Oid enter, bool untouched)
{
	Status		status = server_status();

	if (status != REPLY_OK)
		return status;
	if (!txc_is_granted(get_func_namespace(enter)))
		return REPLY_NOT_GRANTED;

	/* A snapshot that PostgreSQL has promised to keep is not ours to replace. */
	if (IsolationIsSerializable() || (IsolationUsesXactSnapshot() && !untouched && !txc_is_pinned()))
		return REPLY_UNFIT_TRANSACTION;
	return REPLY_OK;
}

static bool
reenter(uint64 era_id, uint64 pin)
{
	Era		   *era;
	bool		enterable;

	era = txc_era_lock(MyDatabaseId, LW_SHARED);
	if (era == NULL)
		return false;
	enterable = era->id == era_id && pin >= era->oldest_pin && pin < era->next_pin;
	if (enterable)
		txc_pin_enter(era, pin);
	txc_era_unlock(era);
	return enterable;
}

/*
 * Enters the pin asked for.  If that is zero or has expired, enters a new one and
 * returns the changes that lead up to it, from which the client can tell whether
 * what it has read still holds.
 */
Datum
txcache_enter(PG_FUNCTION_ARGS)
{
	uint64		subscriber = SUBSCRIBER(PG_GETARG_INT64(0));
	uint64		era_id = PG_GETARG_INT64(1);
	uint64		since = PG_GETARG_INT64(2);
	uint64		pin = PG_GETARG_INT64(3);
	bool		is_there = txc_is_pinned() && txc_entered.era_id == era_id &&
		txc_entered.number == pin;
	Status		status = REPLY_OK;
	StringInfoData changes;
	StringInfoData reply;

	initStringInfo(&changes);
	txc_client_knows_us_as((uint64) PG_GETARG_INT64(0) >> SUBSCRIBER_BITS);
	txc_news_announce(era_id == 0);
	if (!is_there)
		status = enter_status(fcinfo->flinfo->fn_oid, PG_GETARG_BOOL(4));
	if (status == REPLY_OK)
		txc_news_subscribe(subscriber);
	if (!is_there && status == REPLY_OK && (pin == 0 || !reenter(era_id, pin)))
	{
		Era		   *era = txc_era_lock(MyDatabaseId, LW_EXCLUSIVE);
		uint64		fresh = era == NULL ? 0 : txc_pin_take(era);

		if (fresh == 0)
			status = REPLY_NO_ERA;
		else
		{
			txc_pin_enter(era, fresh);
			txc_lease_extend(era, subscriber, fresh);
			txc_feed_read(era, era_id == era->id ? since : 0, fresh, ENTER_LIMIT, &changes);
			if (era_id == era->id && since != 0)
				txc_news_note_sent(era, subscriber, fresh);
		}
		if (era != NULL)
			txc_era_unlock(era);
	}

	if (status != REPLY_OK)
	{
		/* The client will discard the statement that follows, so it must not write. */
		if (pin != 0)
			XactReadOnly = true;
		else if (status != REPLY_UNFIT_TRANSACTION)
			txc_keep_snapshot();
		return refuse(status);
	}

	/* Catch up with the catalogs, at least as far as the pin. */
	AcceptInvalidationMessages();
	txc_defaults_watch_session();

	begin_reply(&reply, REPLY_OK);
	pq_sendint64(&reply, txc_entered.era_id);
	pq_sendint64(&reply, txc_entered.number);
	pq_sendint64(&reply, txc_scope());
	pq_sendint64(&reply, txc_executor_entered());
	pq_sendbytes(&reply, changes.data, changes.len);
	PG_RETURN_BYTEA_P(pq_endtypsend(&reply));
}

/* Adds changes of the client's own making to the transaction. */
Datum
txcache_evict(PG_FUNCTION_ARGS)
{
	bytea	   *pairs = PG_GETARG_BYTEA_PP(0);
	StringInfoData input = {.data = VARDATA_ANY(pairs), .len = VARSIZE_ANY_EXHDR(pairs)};

	if (RecoveryInProgress() || IsInParallelMode() ||
		!txc_is_granted(get_func_namespace(fcinfo->flinfo->fn_oid)))
		PG_RETURN_BOOL(false);
	if (input.len % (2 * sizeof(uint64)) != 0)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("changes must be pairs of 64-bit words"));
	while (input.cursor < input.len)
	{
		uint64		tag = pq_getmsgint64(&input);

		txc_rows_add(tag, pq_getmsgint64(&input));
	}
	PG_RETURN_BOOL(true);
}

/* For people and monitoring. */
Datum
txcache_status(PG_FUNCTION_ARGS)
{
	Datum		values[6] = {BoolGetDatum(txc_capture_is_installed())};
	bool		nulls[6] = {false, true, true, true, true, true};
	TupleDesc	desc;
	Era		   *era;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");

	era = txc_era_lock(MyDatabaseId, LW_SHARED);
	if (era != NULL)
	{
		int			subscribers = 0;

		for (int i = 0; i < era->nleases; i++)
			subscribers += era->leases[i].pid != 0;
		values[1] = Int64GetDatum(era->id);
		values[2] = Int64GetDatum(era->next_pin - 1);
		values[3] = Int64GetDatum(era->oldest_pin);
		values[4] = Int32GetDatum(subscribers);
		values[5] = Int32GetDatum(era->holder ? era->holder->pid : 0);
		nulls[1] = nulls[2] = nulls[4] = false;
		nulls[3] = era->oldest_pin == era->next_pin;
		nulls[5] = era->holder == NULL;
		txc_era_unlock(era);
	}
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(desc, values, nulls)));
}
