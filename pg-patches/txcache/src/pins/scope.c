/*
 * scope.c
 *		Hashes the session state that a cacheable result may depend on.
 *
 * Clients put the hash in their keys.  A setting belongs here if it changes what a
 * query means, or what a function that cacheable.c accepts returns.  The hash also
 * differs between databases and between servers.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "pgtime.h"
#include "tsearch/ts_cache.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/rls.h"
#include "utils/xml.h"

#include "compat.h"
#include "pins/scope.h"
#include "tags/tag.h"

static bool is_private;

/* For a session in which a temporary table may hide a permanent one. */
void
txc_scope_make_private(void)
{
	is_private = true;
}

/* Never zero.  Reads only variables, so it is safe outside a transaction. */
uint64
txc_scope(void)
{
	const char *texts[] = {
		namespace_search_path, pg_get_timezone_name(session_timezone), TSCurrentConfig,
		locale_monetary, locale_numeric, locale_time
	};
	int32		numbers[] = {
		GetUserId(), GetSessionUserId(), row_security, is_private ? MyProcPid : 0,
		DateStyle, DateOrder, IntervalStyle, extra_float_digits, bytea_output, xmlbinary,
		xmloption, standard_conforming_strings, Transform_null_equals, Array_nulls,
		quote_all_identifiers
	};
	uint64		hash = hash_bytes_extended((const unsigned char *) numbers, sizeof(numbers), 0);

	for (int i = 0; i < lengthof(texts); i++)
		if (texts[i] != NULL)
			hash = hash_bytes_extended((const unsigned char *) texts[i], strlen(texts[i]), hash);
	return txc_keyed_hash(&hash, 1) | 1;
}
