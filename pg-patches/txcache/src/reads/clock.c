/*
 * clock.c
 *		Notices when the text of a date or time is read from the clock.
 *
 * 'now' and 'today' can arrive as a parameter, inside an array, a range or a row, or by
 * one of PL/pgSQL's casts.  Afterwards the value looks like any other.  Every route ends
 * in one of five input functions, so we wrap those in the table of built-in functions.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/fmgrtab.h"

#include "constant.h"
#include "reads/cacheable.h"
#include "reads/clock.h"

static bool watched;
static uint64 reads;

/* Digits and punctuation come before N, and so cost one comparison. */
static bool
starts_with_clock_word(const char *text)
{
	static const char *const words[] = {"now", "today", "tomorrow", "yesterday"};

	for (int i = 0; *text >= 'N' && i < lengthof(words); i++)
		if (pg_strncasecmp(text, words[i], strlen(words[i])) == 0)
			return true;
	return false;
}

static FunctionCallInfo
notice_words(FunctionCallInfo fcinfo)
{
	for (const char *at = PG_GETARG_CSTRING(0); *at != '\0'; at++)
		if (starts_with_clock_word(at))
			reads++;
	return fcinfo;
}

static Datum
watched_date_in(PG_FUNCTION_ARGS)
{
	return date_in(notice_words(fcinfo));
}

static Datum
watched_time_in(PG_FUNCTION_ARGS)
{
	return time_in(notice_words(fcinfo));
}

/* With no offset of its own, it takes today's. */
static Datum
watched_timetz_in(PG_FUNCTION_ARGS)
{
	if (strpbrk(PG_GETARG_CSTRING(0), "+-") == NULL)
		reads++;
	return timetz_in(notice_words(fcinfo));
}

static Datum
watched_timestamp_in(PG_FUNCTION_ARGS)
{
	return timestamp_in(notice_words(fcinfo));
}

static Datum
watched_timestamptz_in(PG_FUNCTION_ARGS)
{
	return timestamptz_in(notice_words(fcinfo));
}

static bool
wrap(Oid function, PGFunction wrapper)
{
	return txc_overwrite_constant(&fmgr_builtins[fmgr_builtin_oid_index[function]].func,
								  &wrapper, sizeof(wrapper));
}

void
txc_clock_init(void)
{
	watched = wrap(F_DATE_IN, watched_date_in) && wrap(F_TIME_IN, watched_time_in) &&
		wrap(F_TIMETZ_IN, watched_timetz_in) && wrap(F_TIMESTAMP_IN, watched_timestamp_in) &&
		wrap(F_TIMESTAMPTZ_IN, watched_timestamptz_in);
}

bool
txc_clock_is_watched(void)
{
	return watched;
}

/* Grows each time that this session turns a word into a date or time. */
uint64
txc_clock_reads(void)
{
	return reads;
}

/* Looks through the quoted or dollar-quoted literal that starts here. */
static bool
literal_may_read_clock(const char *literal)
{
	int			delimiters = 0;
	const char *at = literal;
	char		delimiter = *at == '$' ? '$' : '\'';

	/* An escape can spell anything. */
	for (; *at != '\0' && delimiters < (delimiter == '$' ? 3 : 2); at++)
	{
		delimiters += *at == delimiter;
		if (*at == '\\' || *at == '&' || starts_with_clock_word(at))
			return true;
	}
	return false;
}

static bool
find_clock_literal(Node *node, void *text)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_clock_literal, text, 0);
	if (IsA(node, Const))
	{
		Const	   *constant = (Const *) node;

		return !constant->constisnull && constant->location >= 0 &&
			txc_may_parse_clock(constant->consttype) &&
			strnlen(text, constant->location + 1) > constant->location &&
			literal_may_read_clock((const char *) text + constant->location);
	}
	return expression_tree_walker(node, find_clock_literal, text);
}

/* A prepared statement parses its literals only once, so later only the text can tell. */
bool
txc_has_clock_literal(Query *query, const char *text)
{
	return text != NULL && find_clock_literal((Node *) query, unconstify(char *, text));
}
