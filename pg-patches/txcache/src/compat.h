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
#define TABLE_STATUS(table, field) ((table)->t_##field)
#define TABLE_COUNT(table, field) ((table)->t_counts.t_##field)
#define SERVER_LISTS_CHANGED_SETTINGS 0
#define all_settings(count) (*(count) = GetNumConfigOptions(), get_guc_variables())
#define function_aclcheck(function, role) pg_proc_aclcheck(function, role, ACL_EXECUTE)
#else
#include "varatt.h"
#define JOIN_IS_RIGHT_ANTI(type) ((type) == JOIN_RIGHT_ANTI)
#define TABLE_STATUS(table, field) ((table)->field)
#define TABLE_COUNT(table, field) ((table)->counts.field)
#define SERVER_LISTS_CHANGED_SETTINGS 1
#define all_settings(count) get_guc_variables(count)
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

#endif
