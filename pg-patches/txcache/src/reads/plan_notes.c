/*
 * plan_notes.c
 *		What the planner learned about a query, kept with its plan.
 *
 * The planner sees a query after views, policies and functions have been inlined,
 * and knows which columns each table really has to supply.  A plan has no field for
 * extensions, so notes travel as invalidation items with cache numbers that no
 * catalog has; the plan cache copies and ignores them.  Only sessions that have
 * entered a pin pay for any of this.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/analyze.h"
#include "utils/plancache.h"

#include "reads/plan_notes.h"
#include "tags/tag.h"

typedef enum NoteKind
{
	NOTE_OBSTACLE = -0x7c00,	/* one for each level of the query; often OBSTACLE_NONE */
	NOTE_FUNCTION,				/* follows an obstacle */
	NOTE_VARIES,
	NOTE_SETTING,
	NOTE_RUNS_QUERIES,
	NOTE_ROW_TYPE,
	NOTE_RELATION,
	NOTE_COLUMNS_LOW,			/* these two follow a relation */
	NOTE_COLUMNS_HIGH
} NoteKind;

static bool enabled;

static post_parse_analyze_hook_type next_post_parse;
static needs_fmgr_hook_type next_needs_fmgr;
static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_rel_pathlist;
static create_upper_paths_hook_type next_upper_paths;

static void
add_note(List **notes, NoteKind kind, uint32 value)
{
	PlanInvalItem *item = makeNode(PlanInvalItem);

	item->cacheId = kind;
	item->hashValue = value;
	*notes = lappend(*notes, item);
}

static uint64
columns_needed(RelOptInfo *rel, Index rti)
{
	Bitmapset  *columns = NULL;
	uint64		mask = MASK_ROWS;
	int			member = -1;
	ListCell   *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rti, &columns);
	foreach(cell, rel->baserestrictinfo)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rti, &columns);

	while ((member = bms_next_member(columns, member)) >= 0)
	{
		int			attnum = member + FirstLowInvalidHeapAttributeNumber;

		if (attnum != TableOidAttributeNumber)
			mask |= attnum > 0 ? MASK_COLUMN(attnum) : MASK_ALL;
	}
	return mask;
}

static void
note_columns(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (next_rel_pathlist)
		next_rel_pathlist(root, rel, rti, rte);

	if (enabled && rte->rtekind == RTE_RELATION && !rte->inh && !IS_DUMMY_REL(rel))
	{
		uint64		mask = columns_needed(rel, rti);

		add_note(&root->glob->invalItems, NOTE_RELATION, rte->relid);
		add_note(&root->glob->invalItems, NOTE_COLUMNS_LOW, (uint32) mask);
		add_note(&root->glob->invalItems, NOTE_COLUMNS_HIGH, (uint32) (mask >> 32));
	}
}

static void
note_verdict(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
			 void *extra)
{
	List	  **notes = &root->glob->invalItems;
	Verdict		verdict = {OBSTACLE_NONE};
	ListCell   *cell;

	if (next_upper_paths)
		next_upper_paths(root, stage, input, output, extra);
	if (!enabled || stage != UPPERREL_FINAL || root->parse->commandType != CMD_SELECT)
		return;

	txc_examine((Node *) root->parse, &verdict);
	txc_examine((Node *) root->append_rel_list, &verdict);

	add_note(notes, NOTE_OBSTACLE, verdict.obstacle);
	if (verdict.obstacle == OBSTACLE_FUNCTION)
		add_note(notes, NOTE_FUNCTION, verdict.function);
	if (verdict.varies)
		add_note(notes, NOTE_VARIES, verdict.varying_function);
	foreach(cell, verdict.settings)
		add_note(notes, NOTE_SETTING, lfirst_int(cell));
	if (verdict.runs_queries)
		add_note(notes, NOTE_RUNS_QUERIES, 0);
	foreach(cell, verdict.row_types)
		add_note(notes, NOTE_ROW_TYPE, lfirst_oid(cell));
}

static bool
find_named_relations(Node *node, void *relations)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_named_relations, relations, 0);
	if (IsA(node, Const) && ((Const *) node)->consttype == REGCLASSOID && !((Const *) node)->constisnull)
		*(List **) relations = lappend_oid(*(List **) relations,
										   DatumGetObjectId(((Const *) node)->constvalue));
	return expression_tree_walker(node, find_named_relations, relations);
}

static PlannedStmt *
note_clock_literal(Query *query, const char *text, int options, ParamListInfo params)
{
	/* Before planning, which folds the literal into larger constants. */
	bool		found = enabled && query->commandType == CMD_SELECT &&
		txc_has_clock_literal(query, text);
	List	   *named = NIL;
	PlannedStmt *plan;
	ListCell   *cell;

	if (enabled)
		find_named_relations((Node *) query, &named);
	plan = (next_planner ? next_planner : standard_planner) (query, text, options, params);
	foreach(cell, named)
		add_note(&plan->invalItems, NOTE_ROW_TYPE, lfirst_oid(cell));
	if (found)
		add_note(&plan->invalItems, NOTE_VARIES, InvalidOid);
	return plan;
}

/*
 * PL/pgSQL evaluates simple expressions without the executor, where we would not
 * see them.  Claiming a sublink sends the doubtful ones the long way.
 */
static void
expose_simple_expression(ParseState *parser, Query *query, JumbleState *jumble)
{
	Verdict		verdict = {OBSTACLE_NONE};

	if (next_post_parse)
		next_post_parse(parser, query, jumble);
	if (!enabled || parser->p_pre_columnref_hook == NULL || query->commandType != CMD_SELECT ||
		query->rtable != NIL || query->hasSubLinks)
		return;

	txc_examine((Node *) query->targetList, &verdict);
	if (verdict.obstacle != OBSTACLE_NONE || verdict.may_expand || verdict.varies ||
		verdict.settings != NIL || txc_has_clock_literal(query, parser->p_sourcetext))
		query->hasSubLinks = true;
}

/* The planner does not inline a function for which this is true. */
static bool
keep_clock_literal_in_sight(Oid function)
{
	return (next_needs_fmgr && next_needs_fmgr(function)) ||
		(enabled && function >= FirstNormalObjectId && txc_body_may_have_clock_literal(function));
}

void
txc_plan_notes_init(void)
{
	next_needs_fmgr = needs_fmgr_hook;
	needs_fmgr_hook = keep_clock_literal_in_sight;
	next_post_parse = post_parse_analyze_hook;
	post_parse_analyze_hook = expose_simple_expression;
	next_planner = planner_hook;
	planner_hook = note_clock_literal;
	next_rel_pathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = note_columns;
	next_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = note_verdict;
}

/* Starts taking notes in this session, and discards the plans made without. */
void
txc_plan_notes_enable(void)
{
	if (!enabled)
		ResetPlanCache();
	enabled = true;
}

/* A plan has no notes if another extension's planner made it. */
void
txc_plan_verdict(PlannedStmt *plan, Verdict *verdict)
{
	bool		noted = false;
	ListCell   *cell;

	*verdict = (Verdict) {OBSTACLE_NONE};
	foreach(cell, plan->invalItems)
	{
		PlanInvalItem *note = lfirst(cell);

		if (note->cacheId == NOTE_OBSTACLE)
		{
			noted = true;
			if (verdict->obstacle == OBSTACLE_NONE)
				verdict->obstacle = note->hashValue;
		}
		else if (note->cacheId == NOTE_FUNCTION && !OidIsValid(verdict->function))
			verdict->function = note->hashValue;
		else if (note->cacheId == NOTE_VARIES)
		{
			verdict->varies = true;
			verdict->varying_function = note->hashValue;
		}
		else if (note->cacheId == NOTE_SETTING)
			verdict->settings = lappend_int(verdict->settings, note->hashValue);
		else if (note->cacheId == NOTE_RUNS_QUERIES)
			verdict->runs_queries = true;
		else if (note->cacheId == NOTE_ROW_TYPE)
			verdict->row_types = lappend_oid(verdict->row_types, note->hashValue);
	}
	if (!noted)
		verdict->obstacle = OBSTACLE_UNKNOWN_PLAN;
}

/* The columns that any scan of this table in the plan uses. */
uint64
txc_plan_columns(PlannedStmt *plan, Oid relid)
{
	uint64		mask = 0;
	bool		ours = false;
	ListCell   *cell;

	foreach(cell, plan->invalItems)
	{
		PlanInvalItem *note = lfirst(cell);

		if (note->cacheId == NOTE_RELATION)
			ours = note->hashValue == relid;
		else if (ours && note->cacheId == NOTE_COLUMNS_LOW)
			mask |= note->hashValue;
		else if (ours && note->cacheId == NOTE_COLUMNS_HIGH)
			mask |= (uint64) note->hashValue << 32;
	}
	return mask != 0 ? mask : MASK_ALL;
}
