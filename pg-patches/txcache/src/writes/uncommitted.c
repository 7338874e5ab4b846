/*
 * uncommitted.c
 *		Tells the client its open transaction's scope, and the tables that it has written.
 *
 * With those, a client can take hits in a transaction that writes.  It is told only what has
 * changed, so most statements send nothing.  The transaction's statistics count every row
 * written, by whatever means, and DDL shows there as a write to a catalog.
 *
 * Most sessions have no use for this, so it begins only when a client asks inside a
 * transaction block.  It then lasts for the life of the backend.
 *
 * The client takes an empty message, or none, for "unknown", which rules out every hit.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "utils/pgstat_internal.h"

#include "client.h"
#include "compat.h"
#include "pins/era.h"
#include "pins/scope.h"
#include "writes/uncommitted.h"

#define MAX_TABLES 64
#define WROTE "txcache.wrote."

static bool is_requested;

static Oid	tables[MAX_TABLES];
static int	ntables;
static bool wrote_anything;		/* DDL, too many tables, or rows that were not counted */

/* What the client was last told.  The scope is zero for "unknown". */
static uint64 scope_sent;
static int	ntables_sent;

static void
add_table(Oid relid)
{
	char		name[32] = WROTE;
	char		value[16];

	for (int i = 0; i < ntables; i++)
		if (tables[i] == relid)
			return;
	if (relid < FirstNormalObjectId || ntables == MAX_TABLES)
	{
		wrote_anything = true;
		return;
	}
	*txc_write_hex(name + strlen(WROTE), ntables, 1) = '\0';
	*txc_write_hex(value, relid, 1) = '\0';
	txc_send_status(name, value);
	tables[ntables++] = relid;
}

static void
collect_tables(void)
{
	PgStat_SubXactStatus *level;

	if (wrote_anything)
		return;
	level = pgstat_get_xact_stack_level(GetCurrentTransactionNestLevel());
	for (; level != NULL; level = level->prev)
		for (PgStat_TableXactStatus *own = level->first; own != NULL; own = own->next)
			add_table(TABLE_STATUS(own->parent, id));
}

/* The first announcement covers all that the transaction has written before. */
void
txc_uncommitted_request(void)
{
	is_requested = true;
}

/* Called at the end of each of the client's statements outside a pin. */
void
txc_uncommitted_announce(void)
{
	uint64		scope;
	char		text[32];

	wrote_anything |= !pgstat_track_counts && TransactionIdIsValid(GetTopTransactionIdIfAny());
	if (!is_requested)
		return;
	if (!IsTransactionBlock() || !txc_has_client() || txc_era_find(MyDatabaseId) == NULL)
	{
		txc_uncommitted_withdraw();
		return;
	}
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		collect_tables();
	if (wrote_anything || IsolationUsesXactSnapshot())
	{
		txc_uncommitted_withdraw();
		return;
	}

	scope = txc_scope();
	if (scope == scope_sent && ntables == ntables_sent)
		return;
	scope_sent = scope;
	ntables_sent = ntables;
	*txc_write_hex(text, scope, 16) = ' ';
	*txc_write_hex(text + 17, ntables, 1) = '\0';
	txc_send_status("txcache.open", text);
}

/* Until the next announcement.  Cannot fail. */
void
txc_uncommitted_withdraw(void)
{
	if (scope_sent != 0 && txc_has_client())
		txc_send_status("txcache.open", "");
	scope_sent = 0;
}

/* Called as a transaction ends. */
void
txc_uncommitted_forget(void)
{
	txc_uncommitted_withdraw();
	ntables = 0;
	wrote_anything = false;
}
