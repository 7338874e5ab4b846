/*
 * statement.c
 *		What a pinned statement uses besides rows, in all of its queries and functions.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "pins/missed_ddl.h"
#include "reads/cacheable.h"
#include "reads/clock.h"
#include "reads/names.h"
#include "reads/plan_notes.h"
#include "reads/procedural.h"
#include "reads/report.h"
#include "reads/statement.h"
#include "tags/object.h"
#include "tags/tag_set.h"

/* The definitions that DDL can change under a running query.  Its relations are locked. */
static TagSet unlocked;

static uint64 clock_reads;

/* A plan is shared by every role, and by every path that comes to the same schemas. */
static void
depend_on_session(Verdict *verdict)
{
	if (verdict->definitions == NIL)
		return;
	txc_depend_on_path(verdict);
	txc_depend_on_role(GetUserId(), verdict);
	if (GetSessionUserId() != GetUserId())
		txc_depend(txc_object_tag(CLASS_ROLE, GetSessionUserId()),
				   MASK_DEFINITION | MASK_MEMBERSHIP_LOST, verdict);
}

/* Called once a query holds its locks.  Completes its verdict. */
void
txc_statement_begin_query(Verdict *verdict)
{
	depend_on_session(verdict);
	if (txc_missed_ddl_conflicts(verdict->definitions))
		txc_report_conflict();
}

/* Adds the verdict of a query that has run, or run in part, to the report. */
void
txc_statement_add(const Verdict *verdict)
{
	static const char *const reasons[] = {
		[OBSTACLE_SYSTEM_COLUMN] = "reads a system column",
		[OBSTACLE_OBJECT_NAME] = "looks up a name in the catalogs",
		[OBSTACLE_CURSOR] = "passes a cursor",
		[OBSTACLE_TEMPORARY_TYPE] = "uses a temporary type, or the rows of a temporary table",
		[OBSTACLE_UNKNOWN_PLAN] = "has a plan that txcache did not see being made"
	};
	ListCell   *cell;

	if (verdict->varies)
		txc_read_varying(get_func_name(verdict->varying_function));
	foreach(cell, verdict->settings)
		txc_read_setting(txc_setting_name(lfirst_int(cell)));
	foreach(cell, verdict->definitions)
	{
		TagEntry   *definition = lfirst(cell);
		TagClass	class = txc_tag_class(definition->tag);

		txc_read_value(definition->tag, definition->mask);
		if (class != CLASS_RELATION && class != CLASS_CONSTRAINTS)
			txc_tag_set_add(&unlocked, definition->tag, definition->mask);
	}

	if (verdict->obstacle == OBSTACLE_FUNCTION)
	{
		char	   *name = get_func_name(verdict->function);

		txc_spoil("calls function %s()", name ? name : "?");
	}
	else if (verdict->obstacle != OBSTACLE_NONE)
		txc_spoil("%s", reasons[verdict->obstacle]);
}

static void
add_simple_expressions(void)
{
	Verdict		variables = {OBSTACLE_NONE};
	List	   *called = NIL;
	List	   *plans;
	ListCell   *cell;

	for (int i = 0; i < unlocked.count; i++)
		if (txc_tag_class(unlocked.entries[i].tag) == CLASS_FUNCTION)
			called = lappend_oid(called, unlocked.entries[i].tag >> 32);
	plans = txc_procedural_plans(called, &variables);
	foreach(cell, plans)
	{
		Verdict		verdict;

		txc_plan_verdict(lfirst(cell), &verdict);
		txc_statement_add(&verdict);
	}
	depend_on_session(&variables);
	txc_statement_add(&variables);
}

/* Any role that the statement has acted as may be the one that needed a grant. */
static void
add_grantees(void)
{
	uint64		grantees = 0;

	for (int i = 0; i < unlocked.count; i++)
	{
		Oid			role = unlocked.entries[i].tag >> 32;

		if (txc_tag_class(unlocked.entries[i].tag) == CLASS_ROLE)
			grantees |= OidIsValid(role) ? MASK_GRANTEE(role) : MASK_ANY_GRANTEE;
	}
	for (int i = 0; i < unlocked.count; i++)
	{
		TagEntry   *object = &unlocked.entries[i];
		TagClass	class = txc_tag_class(object->tag);

		if (class == CLASS_GRANTS || class == CLASS_FUNCTION || class == CLASS_SCHEMA)
		{
			object->mask |= grantees;
			txc_read_value(object->tag, grantees);
		}
	}
}

static bool
has_conflict(void)
{
	if (!txc_missed_ddl_catch_up())
		return false;
	for (int i = 0; i < unlocked.count; i++)
		if (txc_missed_ddl_conflicts_with(&unlocked.entries[i]))
			return true;
	return unlocked.overflowed;
}

/* Called just before a report is sent. */
void
txc_statement_finish(void)
{
	/* ROLLBACK TO may run in a transaction that has failed, and cannot read the catalogs. */
	if (IsTransactionState())
		add_simple_expressions();
	add_grantees();
	if (txc_clock_reads() != clock_reads || !txc_clock_is_watched())
		txc_read_varying(NULL);
	if (has_conflict())
		txc_report_conflict();
	txc_statement_restart();
}

void
txc_statement_restart(void)
{
	txc_tag_set_clear(&unlocked);
	txc_procedural_restart();
	clock_reads = txc_clock_reads();
}
