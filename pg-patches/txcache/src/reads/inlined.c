/*
 * inlined.c
 *		What a query depends on through calls that the planner has inlined or folded.
 *
 * The planner parses and simplifies an inlined body with no hook between, and a cast or an
 * operator may leave no trace.  Parsing it again could fail, so we look through its words.
 * One that is taken for a type by mistake costs only precision.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/syscache.h"

#include "reads/definitions.h"
#include "reads/inlined.h"
#include "reads/names.h"
#include "reads/relations.h"
#include "tags/object.h"

#define OPERATOR_CHARS "+-*/<>=~!@#%^&|`?"

/* Returns the name that starts here, or NULL.  In a string, a quote may open nothing. */
static char *
read_name(const char **at)
{
	const char *start = *at;
	int			length = *start == '"' ? strcspn(start + 1, "\"") : 0;

	if (length > 0 && length < NAMEDATALEN && start[length + 1] == '"')
	{
		*at += length + 2;
		return pnstrdup(start + 1, length);
	}
	while (txc_is_name_char(**at))
		(*at)++;
	return *at == start ? NULL : downcase_truncate_identifier(start, *at - start, false);
}

static void
depend_on_type_named(const char *schema, const char *name, Verdict *verdict)
{
	Oid			type = schema == NULL ? TypenameGetTypid(name) :
		GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
						ObjectIdGetDatum(get_namespace_oid(schema, true)));

	if (OidIsValid(type))
		txc_depend_on_named_type(type, verdict);
}

/*
 * A type comes after :: or AS, or before a literal or an argument.  A constant of regclass can
 * hold any word, and there a table's row type stands in for the table.
 */
static void
depend_on_words(const char *at, Verdict *verdict)
{
	char	   *lowered = asc_tolower(at, strlen(at));
	bool		any_word = strstr(lowered, "regclass") != NULL || strstr(lowered, "regtype") != NULL;
	bool		after_cast = false;
	char	   *schema = NULL;

	while (*(at = txc_skip_spaces(at)) != '\0')
	{
		char	   *name = read_name(&at);
		int			length = name ? 0 : strspn(at, OPERATOR_CHARS);

		if (name != NULL && *(at = txc_skip_spaces(at)) == '.')
		{
			schema = name;
			at++;
			continue;
		}
		if (name != NULL && (any_word || after_cast || *at == '\'' || *at == '('))
			depend_on_type_named(schema, name, verdict);
		else if (length > 0)
			txc_depend_on_name(schema ? get_namespace_oid(schema, true) : PG_CATALOG_NAMESPACE,
							   pnstrdup(at, length), MASK_OPERATOR_NAME, verdict);
		after_cast = name ? strcmp(name, "as") == 0 : *at == ':';
		schema = NULL;
		if (name == NULL)
			at += Max(length, 1);
	}
}

static void
depend_on_body(Oid function, Verdict *verdict)
{
	HeapTuple	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Datum		body;
	bool		isnull;

	if (!HeapTupleIsValid(tuple))
		return;
	if (((Form_pg_proc) GETSTRUCT(tuple))->prolang == SQLlanguageId)
	{
		body = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &isnull);
		if (!isnull)
			txc_depend_on_parsed(stringToNode(TextDatumGetCString(body)), verdict);
		else
			depend_on_words(TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull)),
							verdict);
	}
	ReleaseSysCache(tuple);
}

/*
 * For functions that the planner has inlined, or has called to fold a constant.
 * Returns whether it called any that is not built in.
 */
bool
txc_depend_on_vanished(List *inlined, List *folded, Verdict *verdict)
{
	bool		has_inlined = false;
	bool		has_called = false;
	ListCell   *cell;

	foreach(cell, inlined)
		if (lfirst_oid(cell) >= FirstNormalObjectId)
		{
			has_inlined = true;
			depend_on_body(lfirst_oid(cell), verdict);
		}
	foreach(cell, folded)
		has_called |= lfirst_oid(cell) >= FirstNormalObjectId;
	txc_depend_on_functions(list_concat_unique_oid(list_copy(inlined), folded), has_inlined, verdict);
	if (has_inlined && folded != NIL)
		txc_depend(TAG_ANY, MASK_ANY_OPERATOR | MASK_ANY_LABEL, verdict);
	return has_called;
}
