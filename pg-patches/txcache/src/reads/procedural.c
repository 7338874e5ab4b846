/*
 * procedural.c
 *		What PL/pgSQL evaluates without the executor.
 *
 * A simple expression has a plan, with our notes, but no hook is called when it runs.
 * However, PL/pgSQL stamps the expression with the transaction in which it last took a
 * reference to that plan.  So we list each expression as it is parsed, clear the stamps
 * before a statement, and see afterwards which are back.  A cleared stamp costs one
 * further reference, which the transaction releases when it ends.  Outside a pin nothing
 * is cleared, and functions run just as they would without us.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "lib/ilist.h"
#include "plpgsql.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "reads/definitions.h"
#include "reads/procedural.h"
#include "tags/object.h"

/* Lives in the compiled function's own memory, and leaves the list with it. */
typedef struct Compiled
{
	dlist_node	node;
	PLpgSQL_function *function;
	List	   *expressions;
	MemoryContextCallback on_free;
} Compiled;

static dlist_head functions = DLIST_STATIC_INIT(functions);

static bool casts_are_known;
static bool has_custom_casts;

/* Other languages have parser hooks too. */
static bool
is_plpgsql(ParseState *parser)
{
	static PreParseColumnRefHook hook;

	if (hook == NULL)
	{
		ParserSetupHook set_up = (ParserSetupHook) (pg_funcptr_t)
			load_external_function("$libdir/plpgsql", "plpgsql_parser_setup", true, NULL);
		ParseState	sample = {0};

		set_up(&sample, NULL);
		hook = sample.p_pre_columnref_hook;
	}
	return parser->p_pre_columnref_hook == hook;
}

static void
forget_function(void *compiled)
{
	dlist_delete(&((Compiled *) compiled)->node);
}

static Compiled *
find_or_add(PLpgSQL_function *function)
{
	Compiled   *compiled;
	dlist_iter	iter;

	dlist_foreach(iter, &functions)
		if (dlist_container(Compiled, node, iter.cur)->function == function)
			return dlist_container(Compiled, node, iter.cur);

	compiled = palloc0(sizeof(Compiled));
	compiled->function = function;
	compiled->on_free = (MemoryContextCallback) {.func = forget_function, .arg = compiled};
	MemoryContextRegisterResetCallback(function->fn_cxt, &compiled->on_free);
	dlist_push_head(&functions, &compiled->node);
	return compiled;
}

/* A DO block is never cacheable, and a checker's own expressions may not last. */
void
txc_procedural_parsed(ParseState *parser)
{
	PLpgSQL_expr *expr = parser->p_ref_hook_state;
	Compiled   *compiled;
	MemoryContext caller;

	if (!is_plpgsql(parser) || !OidIsValid(expr->func->fn_oid) ||
		GetMemoryChunkContext(expr) != expr->func->fn_cxt)
		return;
	caller = MemoryContextSwitchTo(expr->func->fn_cxt);
	compiled = find_or_add(expr->func);
	compiled->expressions = list_append_unique_ptr(compiled->expressions, expr);
	MemoryContextSwitchTo(caller);
}

static bool
is_interpreted(Oid function)
{
	HeapTuple	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Oid			language;

	if (!HeapTupleIsValid(tuple))
		return false;
	language = ((Form_pg_proc) GETSTRUCT(tuple))->prolang;
	ReleaseSysCache(tuple);
	return language != ClanguageId && language != INTERNALlanguageId;
}

/* Has a user written a cast that an assignment could apply? */
static bool
find_custom_casts(void)
{
	Relation	casts = table_open(CastRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(casts, InvalidOid, false, NULL, 0, NULL);
	HeapTuple	tuple;
	bool		found = false;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_cast cast = (Form_pg_cast) GETSTRUCT(tuple);

		found |= cast->castfunc >= FirstNormalObjectId && cast->castcontext != COERCION_CODE_EXPLICIT &&
			is_interpreted(cast->castfunc);
	}
	systable_endscan(scan);
	table_close(casts, AccessShareLock);
	return found;
}

void
txc_procedural_forget_casts(void)
{
	casts_are_known = false;
}

/* Values are cast to these types by expressions that no planner hook sees. */
static void
depend_on_variables(PLpgSQL_function *function, Verdict *verdict)
{
	txc_depend(txc_object_tag(CLASS_FUNCTION, function->fn_oid), MASK_DEFINITION, verdict);
	for (int i = 0; i < function->ndatums; i++)
	{
		PLpgSQL_datum *datum = function->datums[i];

		if (datum->dtype == PLPGSQL_DTYPE_VAR)
			txc_depend_on_variable(((PLpgSQL_var *) datum)->datatype->typoid, verdict);
		else if (datum->dtype == PLPGSQL_DTYPE_REC)
			txc_depend_on_variable(((PLpgSQL_rec *) datum)->rectypeid, verdict);
	}

	if (!casts_are_known)
		has_custom_casts = find_custom_casts();
	casts_are_known = true;
	if (has_custom_casts)
		txc_depend(TAG_ANY, MASK_ANY_FUNCTION, verdict);
}

/*
 * Returns the plans of the simple expressions that have run since the last restart.  Adds
 * to a verdict what the variables of their functions depend on, and those of "called".
 */
List *
txc_procedural_plans(List *called, Verdict *variables)
{
	List	   *plans = NIL;
	dlist_iter	iter;

	dlist_foreach(iter, &functions)
	{
		Compiled   *compiled = dlist_container(Compiled, node, iter.cur);
		int			before = list_length(plans);
		ListCell   *cell;

		foreach(cell, compiled->expressions)
		{
			PLpgSQL_expr *expr = lfirst(cell);

			if (expr->expr_simple_plan != NULL && expr->expr_simple_plan_lxid == MY_LOCAL_XID)
				plans = lappend(plans, linitial(expr->expr_simple_plan->stmt_list));
		}
		if (list_length(plans) > before || list_member_oid(called, compiled->function->fn_oid))
			depend_on_variables(compiled->function, variables);
	}
	return plans;
}

void
txc_procedural_restart(void)
{
	dlist_iter	iter;
	ListCell   *cell;

	dlist_foreach(iter, &functions)
		foreach(cell, dlist_container(Compiled, node, iter.cur)->expressions)
			((PLpgSQL_expr *) lfirst(cell))->expr_simple_plan_lxid = InvalidLocalTransactionId;
}
