/*
 * scan_keys.c
 *		Names the rows that a scan can return, from the equalities in its conditions.
 *
 * It makes no difference whether an index or a filter applies a condition.  The
 * other side of an equality is evaluated as the scan runs, so parameters of nested
 * loops and subqueries give the values that they really had.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "reads/hash_set.h"
#include "reads/report.h"
#include "reads/scan_keys.h"

/* column = operand, column = ANY (operand), or column IS NULL */
typedef struct Equality
{
	AttrNumber	column;
	Expr	   *operand;		/* NULL for IS NULL */
	ExprState  *state;
	bool		any;
	bool		may_fail;		/* the query itself might never evaluate the operand */
	List	   *params;			/* executor parameters in the operand */
	Hasher		hasher;
} Equality;

/* Equalities that all hold, on the columns of one key. */
typedef struct Alternative
{
	Key			key;
	bool		unique;
	int			count;
	Equality   *equalities[KEY_MAX_COLUMNS];
} Alternative;

struct ScanKeys
{
	PlanState  *scan;
	Relation	table;
	List	   *alternatives;	/* every row that the scan returns satisfies one */
	List	   *params;
	bool		may_fail;
	bool		observed;
	ExprContext *context;
	HashSet		tags;			/* overflowed also stands for "unknown" */
};

/* The table's own column, if that is all the expression is. */
Var *
txc_scan_column(PlanState *scan, Expr *expr)
{
	Var		   *var = (Var *) txc_without_relabel(expr);

	if (IsA(var, Var) && var->varno == INDEX_VAR && IsA(scan, IndexOnlyScanState))
	{
		List	   *index_columns = ((IndexOnlyScan *) scan->plan)->indextlist;

		var = (Var *) list_nth_node(TargetEntry, index_columns, var->varattno - 1)->expr;
	}
	return IsA(var, Var) && var->varattno > 0 && var->varattno <= KEY_MAX_ATTNUM ? var : NULL;
}

static bool
is_unfit_function(Oid function, void *context)
{
	if (function >= FirstNormalObjectId || func_volatile(function) == PROVOLATILE_VOLATILE)
		return true;
	if (!get_func_leakproof(function))
		((Equality *) context)->may_fail = true;
	return false;
}

/* An operand must not read the row or run a query, since we evaluate it again. */
static bool
is_unfit_operand(Node *node, void *context)
{
	Equality   *equality = context;

	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Param:
			if (((Param *) node)->paramkind == PARAM_EXEC)
				equality->params = lappend_int(equality->params, ((Param *) node)->paramid);
			return ((Param *) node)->paramkind > PARAM_EXEC;
		case T_ArrayExpr:
			equality->may_fail |= ((ArrayExpr *) node)->multidims;
			break;
		case T_CoerceViaIO:
		case T_FuncExpr:
		case T_OpExpr:
			if (check_functions_in_node(node, is_unfit_function, context))
				return true;
			break;
		case T_ArrayCoerceExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_Const:
		case T_List:
		case T_RelabelType:
		case T_SQLValueFunction:
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, is_unfit_operand, context);
}

static Equality *
make_equality(ScanKeys *keys, List *args, bool column_is_left, Oid opno, Oid collation,
			  bool in_index)
{
	Var		   *var = txc_scan_column(keys->scan, column_is_left ? linitial(args) : lsecond(args));
	Equality	equality = {.operand = column_is_left ? lsecond(args) : linitial(args)};
	Form_pg_attribute column;

	if (var == NULL || is_unfit_operand((Node *) equality.operand, &equality))
		return NULL;

	/* An index scan evaluates its keys before anything else. */
	equality.may_fail &= !in_index;
	if (equality.may_fail && equality.params != NIL)
		return NULL;

	equality.column = var->varattno;
	column = TupleDescAttr(RelationGetDescr(keys->table), var->varattno - 1);
	if (!txc_operand_hasher(column->atttypid, column->attcollation, opno, collation,
							column_is_left, &equality.hasher))
		return NULL;
	return memcpy(palloc(sizeof(Equality)), &equality, sizeof(Equality));
}

static Equality *
as_equality(ScanKeys *keys, Expr *condition, bool in_index)
{
	Equality   *equality = NULL;

	if (is_opclause(condition) && list_length(((OpExpr *) condition)->args) == 2)
	{
		OpExpr	   *op = (OpExpr *) condition;

		equality = make_equality(keys, op->args, true, op->opno, op->inputcollid, in_index);
		if (equality == NULL)
			equality = make_equality(keys, op->args, false, op->opno, op->inputcollid, in_index);
	}
	else if (IsA(condition, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *) condition)->useOr)
	{
		ScalarArrayOpExpr *op = (ScalarArrayOpExpr *) condition;

		equality = make_equality(keys, op->args, true, op->opno, op->inputcollid, in_index);
		if (equality != NULL)
			equality->any = true;
	}
	else if (IsA(condition, NullTest) && ((NullTest *) condition)->nulltesttype == IS_NULL &&
			 !((NullTest *) condition)->argisrow)
	{
		Var		   *var = txc_scan_column(keys->scan, ((NullTest *) condition)->arg);

		if (var != NULL)
		{
			equality = palloc0(sizeof(Equality));
			equality->column = var->varattno;
		}
	}
	return equality;
}

static int
compare_columns(const ListCell *left, const ListCell *right)
{
	return ((Equality *) lfirst(left))->column - ((Equality *) lfirst(right))->column;
}

/* With "only", takes just those columns. */
static Alternative *
make_alternative(ScanKeys *keys, List *equalities, Bitmapset *only)
{
	Alternative *result = palloc0(sizeof(Alternative));
	AttrNumber	previous = 0;
	ListCell   *cell;

	result->key = txc_table_key(RelationGetRelid(keys->table));
	foreach(cell, equalities)
	{
		Equality   *equality = lfirst(cell);

		if (result->count == KEY_MAX_COLUMNS || equality->column == previous ||
			(only && !bms_is_member(equality->column - FirstLowInvalidHeapAttributeNumber, only)))
			continue;
		previous = equality->column;
		result->key = txc_key_with_column(result->key, result->count, equality->column);
		result->equalities[result->count++] = equality;
	}
	return result;
}

/* The primary key alone is as fine as any wider key, and writers hash fewer keys. */
static Alternative *
choose_key(ScanKeys *keys, List *equalities)
{
	Bitmapset  *primary = RelationGetIndexAttrBitmap(keys->table, INDEX_ATTR_BITMAP_PRIMARY_KEY);

	list_sort(equalities, compare_columns);
	if (primary != NULL)
	{
		Alternative *result = make_alternative(keys, equalities, primary);

		result->unique = result->count == bms_num_members(primary);
		if (result->unique)
			return result;
	}
	return make_alternative(keys, equalities, NULL);
}

/* Alternatives that cover every row satisfying all the conditions, or NIL. */
static List *
cover(ScanKeys *keys, List *index_conditions, List *filters)
{
	List	   *conditions = list_concat_copy(index_conditions, filters);
	List	   *equalities = NIL;
	ListCell   *cell;

	foreach(cell, conditions)
	{
		bool		in_index = foreach_current_index(cell) < list_length(index_conditions);
		Equality   *equality = as_equality(keys, lfirst(cell), in_index);

		if (equality != NULL)
			equalities = lappend(equalities, equality);
	}
	if (equalities != NIL)
		return list_make1(choose_key(keys, equalities));

	foreach(cell, conditions)
	{
		List	   *alternatives = NIL;
		ListCell   *arm;

		if (!is_orclause(lfirst(cell)))
			continue;
		foreach(arm, ((BoolExpr *) lfirst(cell))->args)
		{
			List	   *covering = cover(keys, NIL, make_ands_implicit(lfirst(arm)));

			if (covering == NIL)
				break;
			alternatives = list_concat(alternatives, covering);
		}
		if (arm == NULL)
			return alternatives;
	}
	return NIL;
}

/* The planner drops the conditions that a partial index's predicate implies. */
static List *
with_predicate(List *filters, Relation index)
{
	return index == NULL ? filters : list_concat_copy(filters, RelationGetIndexPredicate(index));
}

static List *
cover_scan(ScanKeys *keys)
{
	PlanState  *scan = keys->scan;
	List	   *filters = scan->plan->qual;

	switch (nodeTag(scan))
	{
		case T_IndexScanState:
			return cover(keys, ((IndexScan *) scan->plan)->indexqualorig,
						 with_predicate(filters, ((IndexScanState *) scan)->iss_RelationDesc));
		case T_IndexOnlyScanState:
			return cover(keys, ((IndexOnlyScan *) scan->plan)->recheckqual,
						 with_predicate(filters, ((IndexOnlyScanState *) scan)->ioss_RelationDesc));
		case T_BitmapHeapScanState:
			return cover(keys, NIL,
						 list_concat_copy(((BitmapHeapScan *) scan->plan)->bitmapqualorig, filters));
		default:
			return cover(keys, NIL, filters);
	}
}

/* NULL if the scan's conditions name no rows. */
ScanKeys *
txc_scan_keys_find(PlanState *scan, Relation table)
{
	ScanKeys   *keys = palloc0(sizeof(ScanKeys));
	ListCell   *cell;

	keys->scan = scan;
	keys->table = table;
	keys->alternatives = cover_scan(keys);
	if (keys->alternatives == NIL)
		return NULL;

	keys->context = CreateExprContext(scan->state);
	foreach(cell, keys->alternatives)
	{
		Alternative *alternative = lfirst(cell);

		for (int i = 0; i < alternative->count; i++)
		{
			Equality   *equality = alternative->equalities[i];

			equality->state = ExecInitExprWithParams(equality->operand,
													 scan->state->es_param_list_info);
			keys->params = list_concat(keys->params, equality->params);
			keys->may_fail |= equality->may_fail;
		}
	}

	/* A returned row shows that one arm of an OR was evaluated, not that all were. */
	return keys->may_fail && list_length(keys->alternatives) > 1 ? NULL : keys;
}

bool
txc_scan_keys_are_unique(const ScanKeys *keys)
{
	return ((Alternative *) linitial(keys->alternatives))->unique;
}

/* Adds a tag for each combination of values from this equality on. */
static void
add_tags(ScanKeys *keys, Alternative *alternative, int position, uint64 *hashes)
{
	Equality   *equality;
	Datum		value;
	bool		isnull;
	Datum	   *values = &value;
	bool	   *nulls = &isnull;
	int			count = 1;

	if (position == alternative->count)
	{
		txc_hash_set_add(&keys->tags, txc_value_tag(alternative->key, hashes), 0,
						 keys->context->ecxt_per_query_memory);
		return;
	}

	equality = alternative->equalities[position];
	if (equality->operand == NULL)
	{
		hashes[position] = NULL_HASH;
		add_tags(keys, alternative, position + 1, hashes);
		return;
	}

	value = ExecEvalExpr(equality->state, keys->context, &isnull);
	if (equality->any && !isnull)
	{
		ArrayType  *array = DatumGetArrayTypeP(value);
		int16		length;
		bool		by_value;
		char		align;

		get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &align);
		deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, align,
						  &values, &nulls, &count);
	}

	/* Nothing equals NULL. */
	for (int i = 0; i < count && !keys->tags.overflowed; i++)
	{
		if (nulls[i])
			continue;
		hashes[position] = txc_hash_value(&equality->hasher, values[i]);
		add_tags(keys, alternative, position + 1, hashes);
	}
}

/* We must not raise an error, or run a subquery, that the query itself would not. */
static bool
can_evaluate(ScanKeys *keys, bool returned_row)
{
	ListCell   *cell;

	foreach(cell, keys->params)
		if (keys->context->ecxt_param_exec_vals[lfirst_int(cell)].execPlan != NULL)
			return false;
	return returned_row || !keys->may_fail;
}

/* Called after each call of the scan: no hook tells us when its parameters change. */
void
txc_scan_keys_observe(ScanKeys *keys, bool returned_row)
{
	MemoryContext caller;
	ListCell   *cell;

	if (keys->tags.overflowed || (keys->observed && keys->params == NIL))
		return;
	if (!can_evaluate(keys, returned_row))
	{
		keys->tags.overflowed = true;
		return;
	}

	keys->observed = true;
	caller = MemoryContextSwitchTo(keys->context->ecxt_per_tuple_memory);
	foreach(cell, keys->alternatives)
	{
		uint64		hashes[KEY_MAX_COLUMNS] = {0};

		add_tags(keys, lfirst(cell), 0, hashes);
	}
	MemoryContextSwitchTo(caller);
	ResetExprContext(keys->context);
}

/* False if the values are unknown or too many. */
bool
txc_scan_keys_report(ScanKeys *keys, uint64 columns)
{
	ListCell   *cell;

	if (keys->tags.overflowed)
		return false;
	txc_hash_set_sort(&keys->tags);
	if (keys->tags.count > MAX_SCAN_VALUES || !txc_report_has_room(keys->tags.count))
		return false;

	/* A partial index's predicate may use columns that the query does not. */
	foreach(cell, keys->alternatives)
		columns |= txc_key_columns(((Alternative *) lfirst(cell))->key);
	foreach(cell, keys->alternatives)
		txc_read_key(((Alternative *) lfirst(cell))->key, columns);
	for (int i = 0; i < keys->tags.count; i++)
		txc_read_value(keys->tags.pairs[i].value, columns);
	return true;
}
