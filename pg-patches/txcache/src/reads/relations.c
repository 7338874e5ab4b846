/*
 * relations.c
 *		How a query depends on the definitions of its relations and their columns.
 *
 * A query depends on the columns that it names.  A new column matters too if the query
 * has a star or a natural join, or uses the column's name for something else.  Analysis
 * leaves no trace of stars or of qualifiers, so we look for those in the text.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "reads/names.h"
#include "reads/relations.h"
#include "tags/object.h"

struct Wording
{
	const char *text;
	int			length;
	bool		any_column_matters;
	List	   *bare_names;		/* that a new column could take over */
	List	   *sortable_names; /* the columns of each level that sorts or groups */
	Query	   *top;
	List	   *inner_tables;	/* RangeTblEntries, which the planner may drop with their subquery */
	List	   *inner_uses;		/* and their Permissions */
};

bool
txc_is_name_char(char c)
{
	return isalnum((unsigned char) c) || c == '_' || c == '$' || IS_HIGHBIT_SET(c);
}

const char *
txc_skip_spaces(const char *at)
{
	while (scanner_isspace(*at))
		at++;
	return at;
}

static void
add_bare_name(Wording *wording, const char *name)
{
	wording->bare_names = list_append_unique(wording->bare_names, makeString(pstrdup(name)));
}

/* Reads the reference that starts here, and keeps it unless it is qualified or no name. */
static void
read_reference(Wording *wording, int location)
{
	const char *start;
	const char *end;
	char	   *name;

	if (location < 0 || location >= wording->length)
		return;
	start = end = wording->text + location;
	if (*start == '"')
	{
		end += 1 + strcspn(start + 1, "\"");
		name = pnstrdup(start + 1, end - start - 1);
		truncate_identifier(name, strlen(name), false);
		end += *end == '"';
	}
	else
	{
		while (*start != '$' && txc_is_name_char(*end))
			end++;
		if (end == start)
			return;
		name = downcase_truncate_identifier(start, end - start, false);
	}

	/* We do not decode escapes. */
	if (*end == '"' || *end == '&')
		wording->any_column_matters = true;
	else if (*txc_skip_spaces(end) != '.')
		add_bare_name(wording, name);
}

static void
read_range_table(Query *query, Wording *wording)
{
	bool		sorts = query->sortClause != NIL || query->groupClause != NIL ||
		query->distinctClause != NIL || query->windowClause != NIL;
	ListCell   *cell;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		/* Aliases of columns go by position. */
		if (rte->alias != NULL && rte->alias->colnames != NIL &&
			(rte->rtekind == RTE_RELATION || rte->rtekind == RTE_JOIN))
			wording->any_column_matters = true;
		if (sorts && rte->eref != NULL)
			wording->sortable_names = list_concat(wording->sortable_names, rte->eref->colnames);
	}
	if (query != wording->top)
	{
		wording->inner_tables = list_concat(wording->inner_tables, query->rtable);
		wording->inner_uses = list_concat(wording->inner_uses, QUERY_PERMISSIONS(query));
	}
}

static bool
is_word_at(const char *text, const char *at, const char *word)
{
	return (*at | 0x20) == word[0] && (at == text || !txc_is_name_char(at[-1])) &&
		pg_strncasecmp(at, word, strlen(word)) == 0 && !txc_is_name_char(at[strlen(word)]);
}

/*
 * A key of ORDER BY or its kin leaves no reference if the query selects the same column.  So we
 * take each word that follows BY or DISTINCT ON, and is a column's name.
 */
static void
read_sort_keys(Wording *wording)
{
	List	   *known = wording->bare_names;
	bool		may_be_key = false;
	ListCell   *cell;

	wording->bare_names = NIL;
	for (const char *at = wording->text; *at != '\0'; at++)
	{
		if (may_be_key && (txc_is_name_char(*at) || *at == '"') &&
			!txc_is_name_char(at[-1]) && at[-1] != '"' && at[-1] != '.')
			read_reference(wording, at - wording->text);
		if (is_word_at(wording->text, at, "by") ||
			(is_word_at(wording->text, at, "distinct") && is_word_at(wording->text, txc_skip_spaces(at + 8), "on")))
			may_be_key = true;
	}
	foreach(cell, wording->bare_names)
		if (list_member(wording->sortable_names, lfirst(cell)))
			known = list_append_unique(known, lfirst(cell));
	wording->bare_names = known;
}

static bool
read_references(Node *node, void *context)
{
	Wording    *wording = context;
	ListCell   *cell;

	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Query:
			/* GROUP BY prefers an input column to an output column of the same name. */
			foreach(cell, ((Query *) node)->targetList)
			{
				TargetEntry *output = lfirst(cell);

				if (((Query *) node)->groupClause != NIL && output->ressortgroupref != 0 && output->resname)
					add_bare_name(wording, output->resname);
			}
			read_range_table((Query *) node, wording);
			return query_tree_walker((Query *) node, read_references, context, QTW_IGNORE_JOINALIASES);
		case T_JoinExpr:
			wording->any_column_matters |= ((JoinExpr *) node)->isNatural;
			foreach(cell, ((JoinExpr *) node)->usingClause)
				add_bare_name(wording, strVal(lfirst(cell)));
			break;
		case T_RangeTblFunction:
			{
				/* If it is inlined, its tables are named in a text that we do not have. */
				Node	   *call = ((RangeTblFunction *) node)->funcexpr;

				wording->any_column_matters |= IsA(call, FuncExpr) &&
					((FuncExpr *) call)->funcid >= FirstNormalObjectId;
				break;
			}
		case T_Param:
		case T_Var:
			read_reference(wording, exprLocation(node));
			break;
		default:
			break;
	}
	return expression_tree_walker(node, read_references, context);
}

/* Takes the query before the planner changes it. */
Wording *
txc_wording(Query *query, const char *text)
{
	Wording    *wording = palloc0(sizeof(Wording));

	wording->text = text ? text : "";
	wording->length = strlen(wording->text);
	wording->any_column_matters = text == NULL;
	wording->top = query;
	read_references((Node *) query, wording);
	if (wording->sortable_names != NIL)
		read_sort_keys(wording);
	return wording;
}

/* Before a star, a word on the same line can only be one of these. */
static bool
follows_operand(const char *text, const char *at)
{
	while (at > text && at[-1] == ' ')
		at--;
	if (at == text || !txc_is_name_char(at[-1]))
		return false;
	while (at > text && txc_is_name_char(at[-1]))
		at--;
	return !is_word_at(text, at, "select") && !is_word_at(text, at, "distinct") &&
		!is_word_at(text, at, "all") && !is_word_at(text, at, "returning");
}

/* Rules out only count(*), a comment's marks, and the plainest products. */
static bool
may_be_star(const char *text, const char *at)
{
	char		previous = at > text ? at[-1] : ' ';
	char		next = *txc_skip_spaces(at + 1);

	return previous != '(' && (previous != '/' || (at > text + 1 && at[-2] == '*')) &&
		(at[1] != '/' || at[2] == '*') && next != '$' && next != '(' && !isdigit((unsigned char) next) &&
		!follows_operand(text, at);
}

/* A string or a comment that merely looks like a star, or like TABLE t, costs only precision. */
static bool
may_have_star(const char *text)
{
	for (const char *at = text; *at != '\0'; at++)
	{
		if (*at == '*' && may_be_star(text, at))
			return true;
		if (is_word_at(text, at, "table"))
			return true;
	}
	return false;
}

static bool
is_selected(Permissions *use, AttrNumber attnum)
{
	return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, use->selectedCols);
}

/* As a star would. */
static bool
selects_every_column(Permissions *use)
{
	for (AttrNumber attnum = 1;; attnum++)
	{
		HeapTuple	column = SearchSysCache2(ATTNUM, ObjectIdGetDatum(use->relid), Int16GetDatum(attnum));
		bool		dropped;

		if (!HeapTupleIsValid(column))
			return true;
		dropped = ((Form_pg_attribute) GETSTRUCT(column))->attisdropped;
		ReleaseSysCache(column);
		if (!dropped && !is_selected(use, attnum))
			return false;
	}
}

static void
depend_on_columns(Permissions *use, const Wording *wording, Verdict *verdict)
{
	int			member = -1;
	ListCell   *cell;

	while ((member = bms_next_member(use->selectedCols, member)) >= 0)
	{
		int			attnum = member + FirstLowInvalidHeapAttributeNumber;

		if (attnum >= 0)
			txc_depend(txc_columns_tag(use->relid, Max(attnum, 1)),
					   attnum == 0 ? MASK_WHOLE_ROW : MASK_COLUMN(attnum), verdict);
	}

	txc_depend(txc_object_tag(CLASS_GRANTS, use->relid), MASK_DEFINITION, verdict);
	if (get_rel_relispartition(use->relid))
		txc_depend(txc_object_tag(CLASS_CONSTRAINTS, use->relid), MASK_IS_NEW_PARTITION, verdict);

	/* Under a view, the view's owner is the user, and names were bound when it was made. */
	if (OidIsValid(use->checkAsUser))
		txc_depend_on_role(use->checkAsUser, verdict);
	else if (wording == NULL || wording->any_column_matters ||
			 (selects_every_column(use) && may_have_star(wording->text)))
		txc_depend(txc_columns_tag(use->relid, 1), MASK_WHOLE_ROW, verdict);
	else
		foreach(cell, wording->bare_names)
			if (get_attnum(use->relid, strVal(lfirst(cell))) == InvalidAttrNumber)
				txc_depend(txc_name_tag(CLASS_COLUMN_NAME, InvalidOid, strVal(lfirst(cell))),
						   MASK_IN_RELATION(use->relid), verdict);
}

/* False if it is temporary or missing, which no tag can say. */
bool
txc_depend_on_relation(Oid relid, Verdict *verdict)
{
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class relation;
	bool		lasting;

	if (!HeapTupleIsValid(tuple))
		return false;
	relation = (Form_pg_class) GETSTRUCT(tuple);
	lasting = relation->relpersistence != RELPERSISTENCE_TEMP;
	verdict->gains_matter |= relation->relrowsecurity;
	txc_depend(txc_relation_tag(relid), MASK_DDL, verdict);
	if (relation->relkind == RELKIND_PARTITIONED_TABLE)
		txc_depend(txc_object_tag(CLASS_CONSTRAINTS, relid), MASK_HAS_NEW_PARTITION, verdict);
	txc_depend_on_name(relation->relnamespace, NameStr(relation->relname), MASK_RELATION_NAME, verdict);
	ReleaseSysCache(tuple);
	return lasting;
}

/*
 * A plan's own list of relations would not do: it has every constant of type oid.
 * With no wording, any column may matter.
 */
void
txc_depend_on_relations(PlannedStmt *plan, const Wording *wording, Verdict *verdict)
{
	List	   *tables = list_concat_copy(plan->rtable, wording ? wording->inner_tables : NIL);
	List	   *uses = list_concat_copy(PLAN_PERMISSIONS(plan), wording ? wording->inner_uses : NIL);
	ListCell   *cell;

	foreach(cell, tables)
		if (OidIsValid(lfirst_node(RangeTblEntry, cell)->relid))
			(void) txc_depend_on_relation(lfirst_node(RangeTblEntry, cell)->relid, verdict);

	/* A partition needs no permissions, and its columns change only with its parent's. */
	foreach(cell, uses)
		if (((Permissions *) lfirst(cell))->requiredPerms != 0)
			depend_on_columns(lfirst(cell), wording, verdict);
}
