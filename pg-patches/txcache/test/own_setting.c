/*
 * own_setting.c
 *		For tests: a library whose setting changes what a query returns, as that of an
 *		approximate index does.  Nothing tells from the setting's name whose it is.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);
PG_FUNCTION_INFO_V1(search_depth);

static int	depth = 1;

void
_PG_init(void)
{
	DefineCustomIntVariable("approximate.depth", "How far to search.", NULL, &depth, 1, 0, 100,
							PGC_USERSET, 0, NULL, NULL, NULL);
}

Datum
search_depth(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(Min(PG_GETARG_INT32(0), depth));
}
