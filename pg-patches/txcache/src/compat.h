/*
 * compat.h
 *		Everything that differs between the supported PostgreSQL versions.
 */
#ifndef TXCACHE_COMPAT_H
#define TXCACHE_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "txcache supports PostgreSQL 15 to 18"
#endif

#if PG_VERSION_NUM < 160000
#define TU_UpdateIndexes bool
#define RelFileLocator RelFileNode
#define relation_set_new_filelocator relation_set_new_filenode
#define JOIN_IS_RIGHT_ANTI(type) false
#define function_aclcheck(function, role) pg_proc_aclcheck(function, role, ACL_EXECUTE)
#else
#include "varatt.h"
#define JOIN_IS_RIGHT_ANTI(type) ((type) == JOIN_RIGHT_ANTI)
#define function_aclcheck(function, role) \
	object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE)
#endif

#if PG_VERSION_NUM < 180000
#define EXECUTOR_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define EXECUTOR_RUN_ARGS query, direction, count, once
#define JOIN_IS_RIGHT_SEMI(type) false
#else
#define EXECUTOR_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count
#define EXECUTOR_RUN_ARGS query, direction, count
#define JOIN_IS_RIGHT_SEMI(type) ((type) == JOIN_RIGHT_SEMI)
#endif

/* From utils/pg_locale.h, which would make ICU's headers a prerequisite. */
extern PGDLLIMPORT char *locale_monetary;
extern PGDLLIMPORT char *locale_numeric;
extern PGDLLIMPORT char *locale_time;

#endif
