/*
 * ddl_object.c
 *		What DDL has changed in functions, operators, types and text search.
 *
 * Reads carry no tags for what is built in, nor for the functions that PostgreSQL calls
 * of its own accord to sort or hash.  A change to one of those is a change to everything.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_amproc.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_transform.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_config_map.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_ts_parser.h"
#include "catalog/pg_ts_template.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "tags/object.h"
#include "writes/ddl_changes.h"
#include "writes/ddl_object.h"
#include "writes/ddl_rows.h"
#include "writes/ddl_temporary.h"

static void
change_object(TagClass class, Oid object, uint64 mask)
{
	if (object < FirstNormalObjectId)
		txc_ddl_touch_everything(false);
	else
		txc_ddl_change(txc_object_tag(class, object), mask);
}

/* The number of rows whose key begins with this value. */
static int
count_cached(int cache, Datum first_key)
{
	CatCList   *rows = SearchSysCacheList1(cache, first_key);
	int			count = rows->n_members;

	ReleaseSysCacheList(rows);
	return count;
}

static void
change_name(HeapTuple version, TupleDesc desc, AttrNumber schema_column, AttrNumber name_column, uint64 kind)
{
	bool		isnull;
	Oid			schema;
	const char *name;

	if (version == NULL)
		return;
	schema = DatumGetObjectId(heap_getattr(version, schema_column, desc, &isnull));
	name = NameStr(*DatumGetName(heap_getattr(version, name_column, desc, &isnull)));
	if (schema == PG_CATALOG_NAMESPACE)
		txc_ddl_touch_everything(false);
	else if (!isAnyTempNamespace(schema))
		txc_ddl_change(txc_name_tag(CLASS_NAME, schema, name), kind);
	else if (isTempNamespace(schema))
		txc_temporary_name_changed();
}

/* A name that comes or goes can hide or bare another, further down a search path. */
void
txc_name_changed(RowChange row, AttrNumber schema, AttrNumber name, uint64 kind)
{
	if (!txc_differs_in(row, COLUMNS(schema, name)))
		return;
	change_name(row.before, row.desc, schema, name, kind);
	change_name(row.after, row.desc, schema, name, kind);
}

/* Finds the uses of a function that no query shows. */
static void
change_hidden_callers(Oid function)
{
	List	   *rows = txc_rows_now(DependRelationId, DependReferenceIndexId, 2,
									COLUMNS(Anum_pg_depend_refclassid, Anum_pg_depend_refobjid),
									(Oid[]) {ProcedureRelationId, function});
	ListCell   *cell;

	foreach(cell, rows)
	{
		Form_pg_depend use = (Form_pg_depend) GETSTRUCT((HeapTuple) lfirst(cell));

		switch (use->classid)
		{
			case TypeRelationId:
				change_object(CLASS_TYPE, use->objid, MASK_DEFINITION);
				break;
			case OperatorRelationId:
				if (count_cached(AMOPOPID, ObjectIdGetDatum(use->objid)) > 0)
					txc_ddl_touch_everything(false);
				break;
			case AccessMethodProcedureRelationId:
			case AccessMethodRelationId:
			case ConversionRelationId:
			case LanguageRelationId:
			case OperatorClassRelationId:
			case OperatorFamilyRelationId:
			case TransformRelationId:
			case TSParserRelationId:
			case TSTemplateRelationId:
				txc_ddl_touch_everything(false);
				break;
		}
	}
}

static void
change_function(Oid function, bool existed, uint64 mask)
{
	change_object(CLASS_FUNCTION, function, mask);
	if (existed)
	{
		txc_ddl_change(TAG_ANY, MASK_ANY_FUNCTION);
		change_hidden_callers(function);
	}
}

/* A value of an older type can become a domain, a row or an array with no cast. */
static bool
are_new_types(const Oid *types, int count)
{
	for (int i = 0; i < count; i++)
	{
		RowChange	row = txc_row_change(TypeRelationId, TypeOidIndexId, types[i]);

		if (row.before != NULL || row.after == NULL || OidIsValid(AFTER(pg_type, row)->typelem) ||
			(AFTER(pg_type, row)->typtype != TYPTYPE_BASE && AFTER(pg_type, row)->typtype != TYPTYPE_ENUM))
			return false;
	}
	return count > 0;
}

void
txc_compare_function(Oid function)
{
	RowChange	row = txc_row_change(ProcedureRelationId, ProcedureOidIndexId, function);
	uint64		kind = MASK_FUNCTION_NAME;
	uint64		mask;

	if (row.before == NULL && row.after == NULL)
		return;
	if (row.before == NULL && are_new_types(AFTER(pg_proc, row)->proargtypes.values, AFTER(pg_proc, row)->pronargs))
		kind = MASK_UNTYPED_FUNCTION_NAME;
	mask = txc_privilege_lost(row, Anum_pg_proc_proacl, OBJECT_FUNCTION, LATEST(pg_proc, row)->proowner,
							  ACL_EXECUTE);
	if (txc_differs_beyond(row, COLUMNS(Anum_pg_proc_procost, Anum_pg_proc_prorows,
										Anum_pg_proc_proparallel, Anum_pg_proc_proacl)))
		mask |= MASK_DEFINITION;
	if (mask != 0)
		change_function(function, row.before != NULL, mask);

	/* With other defaults or names of arguments, it matches other calls, as a new one would. */
	if (row.after != NULL &&
		txc_differs_in(row, COLUMNS(Anum_pg_proc_pronargdefaults, Anum_pg_proc_provariadic,
									Anum_pg_proc_proargnames)))
		change_name(row.after, row.desc, Anum_pg_proc_pronamespace, Anum_pg_proc_proname, kind);
	txc_name_changed(row, Anum_pg_proc_pronamespace, Anum_pg_proc_proname, kind);
}

void
txc_compare_aggregate(Oid function)
{
	RowChange	row = txc_row_change(AggregateRelationId, AggregateFnoidIndexId, function);

	if (txc_differs_beyond(row, COLUMNS(Anum_pg_aggregate_aggtransspace)))
		change_function(function, row.before != NULL, MASK_DEFINITION);
}

void
txc_compare_operator(Oid operator)
{
	RowChange	row = txc_row_change(OperatorRelationId, OperatorOidIndexId, operator);
	uint64		kind = MASK_OPERATOR_NAME;

	if (!txc_differs_beyond(row, COLUMNS(Anum_pg_operator_oprowner, Anum_pg_operator_oprcom,
										 Anum_pg_operator_oprnegate, Anum_pg_operator_oprrest,
										 Anum_pg_operator_oprjoin)))
		return;
	change_object(CLASS_OPERATOR, operator, MASK_DEFINITION);
	if (row.before != NULL)
		txc_ddl_change(TAG_ANY, MASK_ANY_OPERATOR);
	else if (are_new_types((Oid[]) {AFTER(pg_operator, row)->oprleft, AFTER(pg_operator, row)->oprright}, 2))
		kind = MASK_UNTYPED_OPERATOR_NAME;
	txc_name_changed(row, Anum_pg_operator_oprnamespace, Anum_pg_operator_oprname, kind);
}

/* A type's default class for btree or hash says how its values sort, group and become tags. */
void
txc_compare_operator_class(Oid class)
{
	RowChange	row = txc_row_change(OperatorClassRelationId, OpclassOidIndexId, class);
	Form_pg_opclass form;

	if (row.before == NULL && row.after == NULL)
		return;
	form = LATEST(pg_opclass, row);
	if (form->opcdefault && (form->opcmethod == BTREE_AM_OID || form->opcmethod == HASH_AM_OID))
		change_object(CLASS_TYPE, form->opcintype, MASK_DEFINITION);
}

static void
change_family(Oid family)
{
	RowChange	row = txc_row_change(OperatorFamilyRelationId, OpfamilyOidIndexId, family);

	if (row.before != NULL || row.after == NULL)
		txc_ddl_touch_everything(false);
}

void
txc_compare_operator_families(void)
{
	List	   *operators = txc_all_versions(txc_rows_written(AccessMethodOperatorRelationId, InvalidOid, 0, 0));
	List	   *functions = txc_all_versions(txc_rows_written(AccessMethodProcedureRelationId, InvalidOid, 0, 0));
	ListCell   *cell;

	foreach(cell, operators)
		change_family(((Form_pg_amop) GETSTRUCT((HeapTuple) lfirst(cell)))->amopfamily);
	foreach(cell, functions)
		change_family(((Form_pg_amproc) GETSTRUCT((HeapTuple) lfirst(cell)))->amprocfamily);
}

void
txc_compare_type(Oid type)
{
	RowChange	row = txc_row_change(TypeRelationId, TypeOidIndexId, type);
	Form_pg_type form;

	if (row.before == NULL && row.after == NULL)
		return;
	form = LATEST(pg_type, row);

	/* An array type comes and goes with its element's, on which its readers depend too. */
	if (IsTrueArrayType(form) && (row.before == NULL || row.after == NULL))
		return;
	txc_name_changed(row, Anum_pg_type_typnamespace, Anum_pg_type_typname, MASK_TYPE_NAME);
	if (isAnyTempNamespace(form->typnamespace))
		return;
	if (txc_differs_beyond(row, COLUMNS(Anum_pg_type_typowner, Anum_pg_type_typanalyze,
										Anum_pg_type_typstorage, Anum_pg_type_typnotnull,
										Anum_pg_type_typdefaultbin, Anum_pg_type_typdefault,
										Anum_pg_type_typacl)))
		change_object(CLASS_TYPE, type, MASK_DEFINITION);
	else if (txc_differs_in(row, COLUMNS(Anum_pg_type_typnotnull)))
		change_object(CLASS_TYPE, type, MASK_DOMAIN_CHECKS);
}

/* Adding a label may renumber the others, and keeps their order. */
void
txc_compare_label(Oid label)
{
	RowChange	row = txc_row_change(EnumRelationId, EnumOidIndexId, label);

	if (!txc_differs_beyond(row, COLUMNS(Anum_pg_enum_enumsortorder)))
		return;
	change_object(CLASS_TYPE, LATEST(pg_enum, row)->enumtypid, row.before ? MASK_DEFINITION : MASK_NEW_LABEL);
	if (row.before != NULL)
		txc_ddl_change(TAG_ANY, MASK_ANY_LABEL);
}

static void
change_overload(Oid schema, Name name, uint64 kind)
{
	if (schema == PG_CATALOG_NAMESPACE)
		txc_ddl_touch_everything(false);
	else
		txc_ddl_change(txc_name_tag(CLASS_NAME, schema, NameStr(*name)), kind);
}

/* NULL if there is no such object. */
static void *
form_now(Oid catalog, Oid index, Oid object)
{
	List	   *rows = txc_rows_now(catalog, index, 1, COLUMNS(1), &object);

	return rows == NIL ? NULL : GETSTRUCT((HeapTuple) linitial(rows));
}

/* The names of the functions and operators that may take this type, its arrays or its domains. */
static void
change_overloads_of(Oid type)
{
	List	   *rows = txc_rows_now(DependRelationId, DependReferenceIndexId, 2,
									COLUMNS(Anum_pg_depend_refclassid, Anum_pg_depend_refobjid),
									(Oid[]) {TypeRelationId, type});
	ListCell   *cell;

	check_stack_depth();
	foreach(cell, rows)
	{
		Form_pg_depend use = (Form_pg_depend) GETSTRUCT((HeapTuple) lfirst(cell));
		Form_pg_proc function;
		Form_pg_operator operator;

		if (use->classid == TypeRelationId)
			change_overloads_of(use->objid);
		else if (use->classid == ProcedureRelationId &&
				 (function = form_now(ProcedureRelationId, ProcedureOidIndexId, use->objid)) != NULL)
			change_overload(function->pronamespace, &function->proname, MASK_FUNCTION_NAME);
		else if (use->classid == OperatorRelationId &&
				 (operator = form_now(OperatorRelationId, OperatorOidIndexId, use->objid)) != NULL)
			change_overload(operator->oprnamespace, &operator->oprname, MASK_OPERATOR_NAME);
	}
}

/* An implicit cast offers new functions to any value of its source.  Another is asked for. */
void
txc_compare_casts(void)
{
	List	   *rows = txc_all_versions(txc_rows_written(CastRelationId, InvalidOid, 0, 0));
	ListCell   *cell;

	foreach(cell, rows)
	{
		Form_pg_cast cast = (Form_pg_cast) GETSTRUCT((HeapTuple) lfirst(cell));
		bool		by_source = cast->castsource >= FirstNormalObjectId;

		change_object(CLASS_TYPE, by_source ? cast->castsource : cast->casttarget, MASK_DEFINITION);
		if (cast->castcontext == COERCION_CODE_IMPLICIT && !by_source && cast->casttarget >= FirstNormalObjectId)
			change_overloads_of(cast->casttarget);
	}
}

void
txc_compare_collation(Oid collation)
{
	RowChange	row = txc_row_change(CollationRelationId, CollationOidIndexId, collation);

	if (!txc_differs_beyond(row, COLUMNS(Anum_pg_collation_collowner)))
		return;

	/* The cache lists this one too, if the transaction has begun a command since making it. */
	if (row.before != NULL ||
		count_cached(COLLNAMEENCNSP, NameGetDatum(&AFTER(pg_collation, row)->collname)) >
		(SearchSysCacheExists1(COLLOID, ObjectIdGetDatum(collation)) ? 1 : 0))
		txc_ddl_touch_everything(false);
}

static void
change_search_config(Oid config)
{
	txc_ddl_change(txc_object_tag(CLASS_SEARCH_CONFIG, config), MASK_DEFINITION);
	txc_ddl_change(TAG_ANY, MASK_ANY_SEARCH_CONFIG);
}

void
txc_compare_search_config(Oid config)
{
	RowChange	row = txc_row_change(TSConfigRelationId, TSConfigOidIndexId, config);

	if (txc_differs_beyond(row, COLUMNS(Anum_pg_ts_config_cfgowner)))
		change_search_config(config);
	txc_name_changed(row, Anum_pg_ts_config_cfgnamespace, Anum_pg_ts_config_cfgname, MASK_SEARCH_CONFIG_NAME);
}

void
txc_compare_search_mappings(void)
{
	List	   *rows = txc_all_versions(txc_rows_written(TSConfigMapRelationId, InvalidOid, 0, 0));
	ListCell   *cell;

	foreach(cell, rows)
		change_search_config(((Form_pg_ts_config_map) GETSTRUCT((HeapTuple) lfirst(cell)))->mapcfg);
}

/* Even an ALTER that changes no option makes sessions read the dictionary's files again. */
void
txc_compare_dictionary(Oid dictionary)
{
	RowChange	row = txc_row_change(TSDictionaryRelationId, TSDictionaryOidIndexId, dictionary);

	if (row.before != NULL || row.after != NULL)
		txc_ddl_change(TAG_ANY, MASK_ANY_SEARCH_CONFIG | (row.before && row.after ? MASK_ANY_DICTIONARY : 0));
}
