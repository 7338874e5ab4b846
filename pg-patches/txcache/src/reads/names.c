/*
 * names.c
 *		What decides which object a name means, and whether the session may use it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_auth_members.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "reads/names.h"
#include "tags/object.h"

/* A role that inherits from more than this many depends on every role. */
#define MAX_ROLES 32

/* The schemas that exist and may be used, in order, without the temporary one. */
static List *
usable_path(void)
{
	int			count = fetch_search_path_array(NULL, 0);
	Oid		   *schemas = palloc(count * sizeof(Oid));
	List	   *path = NIL;

	count = Min(count, fetch_search_path_array(schemas, count));
	for (int i = 0; i < count; i++)
		path = lappend_oid(path, schemas[i]);
	return path;
}

void
txc_depend_on_schema(Oid schema, Verdict *verdict)
{
	char	   *name = schema == PG_CATALOG_NAMESPACE ? NULL : get_namespace_name(schema);

	if (name != NULL)
		txc_depend(txc_name_tag(CLASS_SCHEMA, InvalidOid, name), MASK_DEFINITION, verdict);
}

/*
 * An object can be hidden by a namesake in an earlier schema of the path, and a function or
 * an operator by a better match in any.  A new name in pg_catalog changes everything.
 */
void
txc_depend_on_name(Oid schema, const char *name, uint64 kind, Verdict *verdict)
{
	bool		overloads = (kind & (MASK_FUNCTION_NAME | MASK_OPERATOR_NAME)) != 0;
	List	   *path = usable_path();
	ListCell   *cell;

	txc_depend_on_schema(schema, verdict);
	if (!list_member_oid(path, schema))
	{
		if (overloads)
			txc_depend(txc_name_tag(CLASS_NAME, schema, name), kind, verdict);
		return;
	}
	foreach(cell, path)
	{
		if (lfirst_oid(cell) == schema && !overloads)
			break;
		if (lfirst_oid(cell) != PG_CATALOG_NAMESPACE)
			txc_depend(txc_name_tag(CLASS_NAME, lfirst_oid(cell), name), kind, verdict);
	}
}

/* A schema that is listed but missing, or closed to the role, may come into use. */
void
txc_depend_on_path(Verdict *verdict)
{
	List	   *usable = usable_path();
	List	   *names = NIL;
	ListCell   *cell;

	(void) SplitIdentifierString(pstrdup(namespace_search_path), ',', &names);
	foreach(cell, names)
	{
		const char *name = lfirst(cell);
		Oid			schema;
		bool		closed;

		if (strcmp(name, "$user") == 0)
			name = GetUserNameFromId(GetUserId(), true);
		if (name == NULL || strcmp(name, "pg_catalog") == 0 || strcmp(name, "pg_temp") == 0)
			continue;
		schema = get_namespace_oid(name, true);
		closed = OidIsValid(schema) && !list_member_oid(usable, schema);
		verdict->gains_matter |= closed;
		txc_depend(txc_name_tag(CLASS_SCHEMA, InvalidOid, name),
				   MASK_DEFINITION | (closed ? MASK_USAGE_GAINED : 0), verdict);
	}
}

/* A role, and each whose privileges and policies it inherits.  Comes after the relations and the path. */
void
txc_depend_on_role(Oid role, Verdict *verdict)
{
	List	   *roles = list_make1_oid(role);
	uint64		mask = MASK_DEFINITION | MASK_MEMBERSHIP_LOST | MASK_OWNS_DATABASE(MyDatabaseId) |
		(verdict->gains_matter ? MASK_MEMBERSHIP_GAINED : 0);
	ListCell   *cell;

	for (int i = 0; i < list_length(roles) && list_length(roles) <= MAX_ROLES; i++)
	{
		CatCList   *rows = SearchSysCacheList1(AUTHMEMMEMROLE, ObjectIdGetDatum(list_nth_oid(roles, i)));

		for (int j = 0; j < rows->n_members && list_length(roles) <= MAX_ROLES; j++)
		{
			Form_pg_auth_members membership = (Form_pg_auth_members) GETSTRUCT(&rows->members[j]->tuple);

			if (MAY_INHERIT(membership))
				roles = list_append_unique_oid(roles, membership->roleid);
		}
		ReleaseSysCacheList(rows);
	}
	if (list_length(roles) > MAX_ROLES)
		roles = list_make1_oid(InvalidOid);
	foreach(cell, roles)
		txc_depend(txc_object_tag(CLASS_ROLE, lfirst_oid(cell)), mask, verdict);
}
