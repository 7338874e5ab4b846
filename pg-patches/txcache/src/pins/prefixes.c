/*
 * prefixes.c
 *		Tells the custom settings of libraries from those of applications.
 *
 * Until a session has loaded pgvector, its hnsw.ef_search looks just like app.tenant.
 * The first must be in the scope and the second must not, so the server remembers what
 * it knows of each prefix.  A prefix that names no library is taken for an application's.
 * If a library then defines it, clients already hold scopes that have left it out.  So
 * the generation goes up, which changes every scope, before any read is reported.
 *
 * Slots are only ever claimed, with no lock.  Once they are all taken, a further prefix
 * counts as a library's.
 */
#include "postgres.h"

#include <unistd.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/shmem.h"

#include "pins/prefixes.h"

#define SLOTS 1024

/* The low bits of a slot.  The rest is the prefix's hash. */
#define OF_APPLICATION	1
#define CHANGING_HANDS	2		/* a library's, but the generation may not have gone up yet */
#define OF_LIBRARY		3
#define OWNER_BITS		UINT64CONST(3)

typedef struct Prefixes
{
	pg_atomic_uint32 generation;
	pg_atomic_uint64 slots[SLOTS];
} Prefixes;

static Prefixes *prefixes;

Size
txc_prefixes_size(void)
{
	return sizeof(Prefixes);
}

void
txc_prefixes_attach(void)
{
	bool		found;

	prefixes = ShmemInitStruct("txcache prefixes", sizeof(Prefixes), &found);
	if (found)
		return;
	pg_atomic_init_u32(&prefixes->generation, 0);
	for (int i = 0; i < SLOTS; i++)
		pg_atomic_init_u64(&prefixes->slots[i], 0);
}

/* A good guess saves a change of generation.  pgvector's prefixes are those of its indexes. */
static bool
names_library(const char *prefix)
{
	char		path[MAXPGPATH];

	snprintf(path, sizeof(path), "%s/%s%s", pkglib_path, prefix, DLSUFFIX);
	return strcmp(prefix, "hnsw") == 0 || strcmp(prefix, "ivfflat") == 0 || access(path, F_OK) == 0;
}

/* The slot of a setting's prefix, claimed if need be, or NULL if none is left. */
static pg_atomic_uint64 *
find_slot(const char *setting, bool is_defined)
{
	char		prefix[NAMEDATALEN];
	int			length = Min(strcspn(setting, "."), sizeof(prefix) - 1);
	uint64		hash;

	for (int i = 0; i < length; i++)
		prefix[i] = pg_ascii_tolower(setting[i]);
	prefix[length] = '\0';
	hash = hash_bytes_extended((const unsigned char *) prefix, length, 0) << 2;

	for (int i = 0; i < SLOTS; i++)
	{
		pg_atomic_uint64 *slot = &prefixes->slots[((hash >> 2) + i) % SLOTS];
		uint64		found = pg_atomic_read_u64(slot);

		if (found == 0)
		{
			uint64		owner = is_defined || names_library(prefix) ? OF_LIBRARY : OF_APPLICATION;

			if (pg_atomic_compare_exchange_u64(slot, &found, hash | owner))
				return slot;
		}
		if ((found & ~OWNER_BITS) == hash)
			return slot;
	}
	return NULL;
}

bool
txc_prefix_is_of_library(const char *setting)
{
	pg_atomic_uint64 *slot = find_slot(setting, false);

	return slot == NULL || (pg_atomic_read_u64(slot) & OWNER_BITS) != OF_APPLICATION;
}

void
txc_prefix_claim_for_library(const char *setting)
{
	pg_atomic_uint64 *slot = find_slot(setting, true);
	uint64		found = slot == NULL ? OF_LIBRARY : pg_atomic_read_u64(slot);

	if ((found & OWNER_BITS) == OF_LIBRARY)
		return;
	pg_atomic_exchange_u64(slot, (found & ~OWNER_BITS) | CHANGING_HANDS);
	pg_atomic_fetch_add_u32(&prefixes->generation, 1);
	pg_atomic_exchange_u64(slot, (found & ~OWNER_BITS) | OF_LIBRARY);
}

/* To be read before any prefix is asked about. */
uint32
txc_prefixes_generation(void)
{
	uint32		generation = pg_atomic_read_u32(&prefixes->generation);

	pg_read_barrier();
	return generation;
}
