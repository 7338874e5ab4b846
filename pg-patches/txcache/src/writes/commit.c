/*
 * commit.c
 *		Publishes a transaction's changes before it commits, and afterwards tells
 *		the client its freshness token, the news and its session's scope.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "client.h"
#include "pins/enter.h"
#include "pins/era.h"
#include "pins/news.h"
#include "pins/scope.h"
#include "writes/commit.h"
#include "writes/ddl.h"
#include "writes/ddl_statement.h"
#include "writes/rows.h"
#include "writes/uncommitted.h"

static bool token_due;
static uint64 scope_sent;

/*
 * The commit is visible, so the next pin will see it.  With no era the token is
 * zero, which tells a client that remembers an older era not to trust it.
 */
static void
send_token(void)
{
	static uint32 sequence;
	Era		   *era = txc_era_lock(MyDatabaseId, LW_SHARED);
	uint64		id = 0;
	uint64		pin = 0;
	bool		has_news = false;
	char		text[64];
	char	   *end;

	if (era != NULL)
	{
		id = era->id;
		pin = era->next_pin;
		era->pin_due = true;	/* others that share the lock store the same */
		has_news = txc_news_is_wanted(era);
		txc_era_unlock(era);
	}
	if (has_news)
		txc_news_send(id, pin);
	end = txc_write_hex(text, id, 1);
	*end++ = ' ';
	end = txc_write_hex(end, pin, 1);
	*end++ = ' ';
	*txc_write_hex(end, ++sequence, 1) = '\0';
	txc_send_status("txcache.token", text);
}

static void
send_scope_if_changed(void)
{
	uint64		scope;
	char		text[24];

	if (scope_sent == 0 && txc_era_find(MyDatabaseId) == NULL)
		return;
	scope = txc_scope();
	if (scope == scope_sent)
		return;
	scope_sent = scope;
	*txc_write_hex(text, scope, 1) = '\0';
	txc_send_status("txcache.scope", text);
}

static void
forget(void)
{
	txc_rows_forget();
	txc_ddl_forget();
	token_due = false;
}

/* Must not raise an error: the transaction has committed. */
static void
after_commit(void *unused)
{
	txc_ddl_publish_again();
	if (txc_has_client() && OidIsValid(MyDatabaseId))
	{
		if (token_due)
			send_token();
		send_scope_if_changed();
	}
	forget();
}

static void
before_commit(bool preparing)
{
	FullTransactionId xid = GetTopFullTransactionIdIfAny();

	txc_pin_leave(true);
	token_due = txc_ddl_finished_prepared();
	if (FullTransactionIdIsValid(xid))
		txc_ddl_publish(xid, preparing);
	txc_rows_publish(xid);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	static MemoryContextCallback at_the_very_end = {.func = after_commit};

	switch (event)
	{
		case XACT_EVENT_PRE_COMMIT:
		case XACT_EVENT_PRE_PREPARE:
			before_commit(event == XACT_EVENT_PRE_PREPARE);
			break;
		case XACT_EVENT_COMMIT:
		case XACT_EVENT_PREPARE:
			if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
			{
				txc_rows_publish_late(event == XACT_EVENT_PREPARE);
				token_due = event == XACT_EVENT_COMMIT;
			}

			/*
			 * The only callback that runs after invalidations have been sent
			 * and SET LOCAL has been undone.
			 */
			MemoryContextRegisterResetCallback(TopTransactionContext, &at_the_very_end);
			break;
		case XACT_EVENT_ABORT:
			txc_pin_leave(false);
			forget();
			break;
		default:
			break;
	}
}

/*
 * Behind a pooler, the scope may have gone to another client.  Showing a setting
 * is a way to ask for it again that cannot fail where the extension is missing.
 * In a transaction block, it asks instead for that transaction's scope and writes.
 */
static const char *
resend_scope(void)
{
	if (IsTransactionBlock())
		txc_uncommitted_request();
	else
		scope_sent = 0;
	return "";
}

void
txc_commit_init(void)
{
	static bool unused;

	DefineCustomBoolVariable("txcache.resend_scope", "Showing this asks for the scope, or for an open transaction's writes.",
							 NULL, &unused, false, PGC_INTERNAL,
							 GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE,
							 NULL, NULL, resend_scope);
	RegisterXactCallback(on_transaction_event, NULL);
}
