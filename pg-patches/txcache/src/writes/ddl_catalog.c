/*
 * ddl_catalog.c
 *		Finds the objects whose catalog rows this transaction has written.
 *
 * PostgreSQL must send an invalidation message for each such row, whether a statement,
 * a cascade or an extension's C code wrote it.  So the transaction's own messages are
 * a complete list.  A catalog that is not known here counts as a change to everything.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_language.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_ts_parser.h"
#include "catalog/pg_ts_template.h"
#include "lib/qunique.h"
#include "storage/sinval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "writes/ddl_access.h"
#include "writes/ddl_catalog.h"
#include "writes/ddl_changes.h"
#include "writes/ddl_object.h"
#include "writes/ddl_relation.h"
#include "writes/ddl_rows.h"

#define RELATION_CACHE (-1)

typedef struct Suspect
{
	int			cache;
	uint32		key;			/* a relation, or the hash of a row's key */
} Suspect;

typedef struct Catalog
{
	void		(*compare_object) (Oid object); /* for a cache by OID */
	void		(*compare_all) (void);	/* for a small catalog with another key */
	bool		ignored;
	bool		shared;
} Catalog;

/* Nothing can have read what is new.  Otherwise no tag names these objects. */
static void
change_everything_unless_new(Oid catalog, Oid index, Oid object)
{
	if (txc_row_change(catalog, index, object).before != NULL)
		txc_ddl_touch_everything(false);
}

static void
compare_access_method(Oid object)
{
	change_everything_unless_new(AccessMethodRelationId, AmOidIndexId, object);
}

static void
compare_language(Oid object)
{
	change_everything_unless_new(LanguageRelationId, LanguageOidIndexId, object);
}

static void
compare_operator_family(Oid object)
{
	change_everything_unless_new(OperatorFamilyRelationId, OpfamilyOidIndexId, object);
}

static void
compare_search_parser(Oid object)
{
	change_everything_unless_new(TSParserRelationId, TSParserOidIndexId, object);
}

static void
compare_search_template(Oid object)
{
	change_everything_unless_new(TSTemplateRelationId, TSTemplateOidIndexId, object);
}

#define IGNORED {.ignored = true}

static const Catalog catalogs[SysCacheSize] = {
	[AGGFNOID] = {txc_compare_aggregate},
	[AMOID] = {compare_access_method},
	[AMOPOPID] = {.compare_all = txc_compare_operator_families},
	[AMPROCNUM] = {.compare_all = txc_compare_operator_families},
	[AUTHMEMMEMROLE] = {.compare_all = txc_compare_memberships},
	[AUTHOID] = {txc_compare_role, .shared = true},
	[CASTSOURCETARGET] = {.compare_all = txc_compare_casts},
	[CLAOID] = {txc_compare_operator_class},
	[COLLOID] = {txc_compare_collation},
	[CONSTROID] = {txc_compare_constraint},
	[DATABASEOID] = {txc_compare_database, .shared = true},
	[ENUMOID] = {txc_compare_label},
	[INDEXRELID] = {txc_compare_index},
	[LANGOID] = {compare_language},
	[NAMESPACEOID] = {txc_compare_schema},
	[OPEROID] = {txc_compare_operator},
	[OPFAMILYOID] = {compare_operator_family},
	[PROCOID] = {txc_compare_function},
	[TSCONFIGMAP] = {.compare_all = txc_compare_search_mappings},
	[TSCONFIGOID] = {txc_compare_search_config},
	[TSDICTOID] = {txc_compare_dictionary},
	[TSPARSEROID] = {compare_search_parser},
	[TSTEMPLATEOID] = {compare_search_template},
	[TYPEOID] = {txc_compare_type},

	/* Further caches of the catalogs above */
	[AMNAME] = IGNORED, [AMOPSTRATEGY] = IGNORED, [AUTHMEMROLEMEM] = IGNORED, [AUTHNAME] = IGNORED,
	[CLAAMNAMENSP] = IGNORED, [COLLNAMEENCNSP] = IGNORED, [ENUMTYPOIDNAME] = IGNORED,
	[LANGNAME] = IGNORED, [NAMESPACENAME] = IGNORED, [OPERNAMENSP] = IGNORED,
	[OPFAMILYAMNAMENSP] = IGNORED, [PROCNAMEARGSNSP] = IGNORED, [TSCONFIGNAMENSP] = IGNORED,
	[TSDICTNAMENSP] = IGNORED, [TSPARSERNAMENSP] = IGNORED, [TSTEMPLATENAMENSP] = IGNORED,
	[TYPENAMENSP] = IGNORED,

	/* Compared with their relation, or made and dropped with their relation or type */
	[ATTNAME] = IGNORED, [ATTNUM] = IGNORED, [PARTRELID] = IGNORED, [RANGEMULTIRANGE] = IGNORED,
	[RANGETYPE] = IGNORED, [RELNAMENSP] = IGNORED, [RELOID] = IGNORED, [RULERELNAME] = IGNORED,

	/* No cacheable result depends on these */
	[DEFACLROLENSPOBJ] = IGNORED, [EVENTTRIGGERNAME] = IGNORED, [EVENTTRIGGEROID] = IGNORED,
	[FOREIGNDATAWRAPPERNAME] = IGNORED, [FOREIGNDATAWRAPPEROID] = IGNORED,
	[FOREIGNSERVERNAME] = IGNORED, [FOREIGNSERVEROID] = IGNORED, [FOREIGNTABLEREL] = IGNORED,
	[PARAMETERACLNAME] = IGNORED, [PARAMETERACLOID] = IGNORED, [PUBLICATIONNAME] = IGNORED,
	[PUBLICATIONNAMESPACE] = IGNORED, [PUBLICATIONNAMESPACEMAP] = IGNORED,
	[PUBLICATIONOID] = IGNORED, [PUBLICATIONREL] = IGNORED, [PUBLICATIONRELMAP] = IGNORED,
	[REPLORIGIDENT] = IGNORED, [REPLORIGNAME] = IGNORED, [SEQRELID] = IGNORED,
	[STATEXTDATASTXOID] = IGNORED, [STATEXTNAMENSP] = IGNORED, [STATEXTOID] = IGNORED,
	[STATRELATTINH] = IGNORED, [SUBSCRIPTIONNAME] = IGNORED, [SUBSCRIPTIONOID] = IGNORED,
	[SUBSCRIPTIONRELMAP] = IGNORED, [TABLESPACEOID] = IGNORED, [USERMAPPINGOID] = IGNORED,
	[USERMAPPINGUSERSERVER] = IGNORED
};

/* A cache by OID hashes it with murmurhash32, each step of which can be undone. */
static Oid
unhash(uint32 hash)
{
	hash ^= hash >> 16;
	hash *= 0x7ed1b41d;
	hash ^= hash >> 13 ^ hash >> 26;
	hash *= 0xa5cb9243;
	return hash ^ hash >> 16;
}

static void
compare(Suspect suspect, bool ignore_storage)
{
	Oid			object = unhash(suspect.key);
	const Catalog *catalog = &catalogs[Max(suspect.cache, 0)];

	if (suspect.cache == RELATION_CACHE)
		txc_compare_relation(suspect.key, ignore_storage);
	else if (catalog->compare_all != NULL)
		catalog->compare_all();
	else if (catalog->compare_object != NULL &&
			 GetSysCacheHashValue1(suspect.cache, ObjectIdGetDatum(object)) == suspect.key)
		catalog->compare_object(object);
	else
		txc_ddl_touch_everything(catalog->shared);
}

static int
compare_suspects(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(Suspect));
}

/* Returns how many there are, each once. */
static int
find_suspects(const SharedInvalidationMessage *messages, int nmessages, Suspect *suspects)
{
	int			count = 0;

	for (const SharedInvalidationMessage *message = messages; message < messages + nmessages; message++)
	{
		int			id = message->id;

		if (id == SHAREDINVALRELCACHE_ID)
			suspects[count++] = (Suspect) {RELATION_CACHE, message->rc.relId};
		else if (id >= 0 && !IS_EXTENSION_CACHE(id) && !catalogs[id].ignored)
			suspects[count++] = (Suspect) {id, catalogs[id].compare_all ? 0 : message->cc.hashValue};
	}
	qsort(suspects, count, sizeof(Suspect), compare_suspects);
	return qunique(suspects, count, sizeof(Suspect), compare_suspects);
}

/* With ignore_storage, a table's new file is known to hold the same rows. */
void
txc_compare_catalogs(bool ignore_storage)
{
	SharedInvalidationMessage *messages;
	bool		init_file;
	int			count = xactGetCommittedInvalidationMessages(&messages, &init_file);
	Suspect    *suspects;
	MemoryContext memory;
	MemoryContext caller;

	if (count == 0)
		return;
	suspects = MemoryContextAlloc(CurTransactionContext, count * sizeof(Suspect));
	count = find_suspects(messages, count, suspects);

	memory = AllocSetContextCreate(CurTransactionContext, "txcache DDL", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(memory);
	txc_catalog_rows_begin();
	for (int i = 0; i < count; i++)
	{
		compare(suspects[i], ignore_storage);
		MemoryContextReset(memory);
	}
	txc_catalog_rows_end();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}
