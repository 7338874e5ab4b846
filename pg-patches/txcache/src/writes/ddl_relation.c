/*
 * ddl_relation.c
 *		What DDL has changed in a relation, its columns, indexes and constraints.
 *
 * Triggers, defaults, foreign keys, statistics and storage options change no result,
 * and so have no tag.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "tags/object.h"
#include "writes/ddl_changes.h"
#include "writes/ddl_object.h"
#include "writes/ddl_relation.h"
#include "writes/ddl_rows.h"
#include "writes/ddl_statement.h"

static void
change_relation(Oid relid)
{
	txc_ddl_change(txc_relation_tag(relid), MASK_DDL);
}

static void
change_grants(Oid relid, uint64 mask)
{
	if (mask != 0)
		txc_ddl_change(txc_object_tag(CLASS_GRANTS, relid), mask);
}

static void
change_constraints(Oid relid, uint64 mask)
{
	if (mask == 0 || !txc_is_lasting_relation(relid))
		return;
	txc_ddl_change(txc_object_tag(CLASS_CONSTRAINTS, relid), mask);
	if ((mask & ~MASK_LOSSES) != 0)
		txc_ddl_change(TAG_ANY, MASK_ANY_GAIN);
}

static void
change_column_name(Oid relid, HeapTuple version)
{
	Form_pg_attribute column = version ? (Form_pg_attribute) GETSTRUCT(version) : NULL;

	if (column != NULL && !column->attisdropped)
		txc_ddl_change(txc_name_tag(CLASS_COLUMN_NAME, InvalidOid, NameStr(column->attname)),
					   MASK_IN_RELATION(relid));
}

static void
compare_column(Oid relid, RowChange row)
{
	Form_pg_attribute column = LATEST(pg_attribute, row);

	change_grants(relid, txc_privilege_lost(row, Anum_pg_attribute_attacl, OBJECT_COLUMN, InvalidOid, ACL_SELECT));

	/* A grant of any one column lets a role count the rows. */
	if (column->attisdropped && row.before != NULL && !heap_attisnull(row.before, Anum_pg_attribute_attacl, row.desc))
		change_grants(relid, MASK_DEFINITION);
	if (column->attnum < 0)
		return;

	if (txc_differs_in(row, COLUMNS(Anum_pg_attribute_attname)))
	{
		change_column_name(relid, row.before);
		change_column_name(relid, row.after);
	}

	/* A virtual column's expression is in another catalog, and is never changed alone. */
	if (IS_VIRTUAL_COLUMN(column) ||
		txc_differs_beyond(row, COLUMNS(Anum_pg_attribute_attstattarget, Anum_pg_attribute_attstorage,
										Anum_pg_attribute_attcompression, Anum_pg_attribute_attnotnull,
										Anum_pg_attribute_atthasdef, Anum_pg_attribute_atthasmissing,
										Anum_pg_attribute_attidentity, Anum_pg_attribute_attislocal,
										Anum_pg_attribute_attinhcount, Anum_pg_attribute_attacl,
										Anum_pg_attribute_attoptions, Anum_pg_attribute_attmissingval)))
		txc_change_column(relid, column->attnum);
	if (row.before != NULL && !column->attisdropped && txc_differs_in(row, COLUMNS(Anum_pg_attribute_attnotnull)))
		change_constraints(relid, column->attnotnull ? MASK_NOT_NULL_GAINED : MASK_NOT_NULL_LOST);
}

static AttrNumber
column_number(HeapTuple row)
{
	return ((Form_pg_attribute) GETSTRUCT(row))->attnum;
}

/* A dropped column keeps its row, so each one that changes has a new version. */
static void
compare_columns(Oid relid)
{
	Written		rows = txc_rows_written(AttributeRelationId, AttributeRelidNumIndexId,
										Anum_pg_attribute_attrelid, relid);
	ListCell   *added;
	ListCell   *removed;

	foreach(added, rows.added)
	{
		RowChange	row = {rows.desc, NULL, lfirst(added)};

		foreach(removed, rows.removed)
			if (column_number(lfirst(removed)) == column_number(row.after))
				row.before = lfirst(removed);
		compare_column(relid, row);
	}
}

/*
 * Has this transaction made a partition, and left it empty?  COPY FREEZE would show rows to
 * every snapshot, and an old one may see in a default partition what now belongs here.
 */
static bool
is_new_partition(Oid relid)
{
	RowChange	row = txc_row_change(RelationRelationId, ClassOidIndexId, relid);
	Relation	partition;
	bool		is_empty;

	if (row.before != NULL || row.after == NULL || !AFTER(pg_class, row)->relispartition ||
		get_rel_relkind(relid) != RELKIND_RELATION || !get_rel_relispartition(relid) ||
		OidIsValid(get_default_partition_oid(get_partition_parent(relid, true))))
		return false;
	partition = table_open(relid, AccessShareLock);
	is_empty = RelationGetNumberOfBlocks(partition) == 0;
	table_close(partition, AccessShareLock);
	return is_empty;
}

/* One who reads a table depends on each descendant that is not pruned, so the parent will do. */
static void
compare_inheritance(Oid relid, Oid index, AttrNumber column)
{
	List	   *rows = txc_all_versions(txc_rows_written(InheritsRelationId, index, column, relid));
	ListCell   *cell;

	foreach(cell, rows)
	{
		Form_pg_inherits link = (Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell));

		if (!is_new_partition(link->inhrelid))
			txc_ddl_touch(link->inhparent);
		else if (txc_is_lasting_relation(link->inhparent))
			txc_ddl_change(txc_object_tag(CLASS_CONSTRAINTS, link->inhparent), MASK_HAS_NEW_PARTITION);
	}
}

static Node *
rule_query(HeapTuple rule, TupleDesc desc)
{
	bool		isnull;

	return stringToNode(TextDatumGetCString(heap_getattr(rule, Anum_pg_rewrite_ev_action, desc, &isnull)));
}

/* Migration tools replace views that have not changed.  The stored text may have other offsets. */
static bool
has_same_query(Oid rule)
{
	RowChange	row = txc_row_change(RewriteRelationId, RewriteOidIndexId, rule);

	return row.before != NULL && row.after != NULL &&
		equal(rule_query(row.before, row.desc), rule_query(row.after, row.desc));
}

/* Turning it on or off is a change of its own, and waits for the lock that a policy takes. */
static bool
has_row_security(Oid relid)
{
	List	   *rows = txc_rows_now(RelationRelationId, ClassOidIndexId, 1, COLUMNS(Anum_pg_class_oid), &relid);

	return rows == NIL || ((Form_pg_class) GETSTRUCT((HeapTuple) linitial(rows)))->relrowsecurity;
}

static void
compare_rules_and_policies(Oid relid)
{
	List	   *rules = txc_all_versions(txc_rows_written(RewriteRelationId, RewriteRelRulenameIndexId,
														  Anum_pg_rewrite_ev_class, relid));
	List	   *policies = txc_all_versions(txc_rows_written(PolicyRelationId, PolicyPolrelidPolnameIndexId,
															 Anum_pg_policy_polrelid, relid));
	ListCell   *cell;

	foreach(cell, rules)
	{
		Form_pg_rewrite rule = (Form_pg_rewrite) GETSTRUCT((HeapTuple) lfirst(cell));

		if (rule->ev_type == '0' + CMD_SELECT && !has_same_query(rule->oid))
			change_relation(relid);
	}
	foreach(cell, policies)
	{
		char		command = ((Form_pg_policy) GETSTRUCT((HeapTuple) lfirst(cell)))->polcmd;

		if ((command == '*' || command == ACL_SELECT_CHR) && has_row_security(relid))
			change_relation(relid);
	}
}

static bool
class_row_differs(RowChange row, bool ignore_storage)
{
	Form_pg_class class = LATEST(pg_class, row);

	return txc_differs_beyond(row, COLUMNS(Anum_pg_class_relfilenode, Anum_pg_class_reltablespace,
										   Anum_pg_class_relpages, Anum_pg_class_reltuples,
										   VISIBILITY_COUNT_COLUMNS, Anum_pg_class_reltoastrelid,
										   Anum_pg_class_relhasindex, Anum_pg_class_relnatts,
										   Anum_pg_class_relchecks, Anum_pg_class_relhasrules,
										   Anum_pg_class_relhastriggers, Anum_pg_class_relhassubclass,
										   Anum_pg_class_relreplident, Anum_pg_class_relfrozenxid,
										   Anum_pg_class_relminmxid, Anum_pg_class_relacl,
										   Anum_pg_class_reloptions)) ||
		(!ignore_storage && txc_differs_in(row, COLUMNS(Anum_pg_class_relfilenode))) ||
		(class->relkind == RELKIND_VIEW && txc_differs_in(row, COLUMNS(Anum_pg_class_reloptions)));
}

static bool
has_readable_columns(char relkind)
{
	return relkind != '\0' && relkind != RELKIND_INDEX && relkind != RELKIND_PARTITIONED_INDEX &&
		relkind != RELKIND_SEQUENCE && relkind != RELKIND_TOASTVALUE;
}

void
txc_compare_relation(Oid relid, bool ignore_storage)
{
	RowChange	row = txc_row_change(RelationRelationId, ClassOidIndexId, relid);
	char		relkind = get_rel_relkind(relid);

	if (row.before != NULL || row.after != NULL)
	{
		relkind = LATEST(pg_class, row)->relkind;
		if (relkind == RELKIND_TOASTVALUE)
			return;
		txc_name_changed(row, Anum_pg_class_relnamespace, Anum_pg_class_relname, MASK_RELATION_NAME);
		if (LATEST(pg_class, row)->relpersistence == RELPERSISTENCE_TEMP)
			return;
		if (row.before == NULL && is_new_partition(relid))
			txc_ddl_change(txc_object_tag(CLASS_CONSTRAINTS, relid), MASK_IS_NEW_PARTITION);
		else if ((row.before != NULL || has_readable_columns(relkind)) &&
				 class_row_differs(row, ignore_storage || txc_was_altered(relid)))
			change_relation(relid);
		else if (txc_was_altered(relid) && txc_differs_in(row, COLUMNS(Anum_pg_class_relfilenode)))
			txc_ddl_change(txc_object_tag(CLASS_CONSTRAINTS, relid), MASK_REWRITTEN);
		change_grants(relid, txc_privilege_lost(row, Anum_pg_class_relacl, OBJECT_TABLE,
												LATEST(pg_class, row)->relowner, ACL_SELECT));
	}
	else if (!txc_is_lasting_relation(relid))
		return;
	if (!has_readable_columns(relkind))
		return;

	compare_inheritance(relid, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid);
	if ((row.before == NULL) == (row.after == NULL))
	{
		compare_inheritance(relid, InheritsParentIndexId, Anum_pg_inherits_inhparent);
		compare_columns(relid);
		compare_rules_and_policies(relid);
	}
}

/* REINDEX CONCURRENTLY puts one in its place.  The table's lock keeps others from dropping it. */
static bool
has_valid_twin(RowChange index)
{
	List	   *others = txc_rows_now(IndexRelationId, IndexIndrelidIndexId, 1, COLUMNS(Anum_pg_index_indrelid),
									  &BEFORE(pg_index, index)->indrelid);
	ListCell   *cell;

	foreach(cell, others)
		if (!txc_differs_beyond((RowChange) {index.desc, index.before, lfirst(cell)},
								COLUMNS(Anum_pg_index_indexrelid, Anum_pg_index_indcheckxmin)))
			return true;
	return false;
}

void
txc_compare_index(Oid index)
{
	RowChange	row = txc_row_change(IndexRelationId, IndexRelidIndexId, index);
	bool		was_valid = row.before != NULL && BEFORE(pg_index, row)->indisvalid;
	bool		is_valid = row.after != NULL && AFTER(pg_index, row)->indisvalid;

	if (was_valid && !is_valid && BEFORE(pg_index, row)->indisunique && !has_valid_twin(row))
		change_constraints(BEFORE(pg_index, row)->indrelid, MASK_UNIQUE_LOST);
	if (is_valid && !was_valid)
		change_constraints(AFTER(pg_index, row)->indrelid, MASK_INDEX_GAINED);
}

void
txc_compare_constraint(Oid constraint)
{
	RowChange	row = txc_row_change(ConstraintRelationId, ConstraintOidIndexId, constraint);
	Form_pg_constraint form;
	bool		lost = row.after == NULL;

	if (!txc_differs_beyond(row, COLUMNS(Anum_pg_constraint_conname, Anum_pg_constraint_connamespace,
										 Anum_pg_constraint_conindid, Anum_pg_constraint_conislocal,
										 Anum_pg_constraint_coninhcount)))
		return;
	form = LATEST(pg_constraint, row);
	if (OidIsValid(form->contypid))
		txc_ddl_change(txc_object_tag(CLASS_TYPE, form->contypid), MASK_DOMAIN_CHECKS);
	else if (form->contype == CONSTRAINT_CHECK)
		change_constraints(form->conrelid, lost ? MASK_CHECK_LOST : MASK_CHECK_GAINED);
	else if (form->contype == CONSTRAINT_PRIMARY)
		change_constraints(form->conrelid, lost ? MASK_UNIQUE_LOST : MASK_PRIMARY_GAINED);
	else if (IS_NOT_NULL_CONSTRAINT(form))
		change_constraints(form->conrelid, lost ? MASK_NOT_NULL_LOST : MASK_NOT_NULL_GAINED);
}
