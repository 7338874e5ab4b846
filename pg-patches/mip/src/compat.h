/*
 * compat.h
 *		Everything that differs between the supported PostgreSQL versions.
 */
#ifndef MIP_COMPAT_H
#define MIP_COMPAT_H

#include "access/sibling.h"

#ifndef HAVE_SIBLING_STOP_HOOKS
#error "this server has older sibling patches; build it again with those in pg-patches/mip/patches"
#endif

#if PG_VERSION_NUM < 160000
#define RelFileLocator RelFileNode
#define rd_locator rd_node
#define spcOid spcNode
#define dbOid dbNode
#define relNumber relNode
#define LOCK_RECORD_XMAX locking_xid
#define PROC_NUMBER(vxid) ((vxid).backendId)
#define PROC_LOCAL_XID(proc) ((proc)->lxid)
#define ProcNumberGetProc BackendIdGetProc
#define function_aclcheck(function, role) pg_proc_aclcheck(function, role, ACL_EXECUTE)
#define log_empty_message(prefix) LogLogicalMessage(prefix, "", 0, true)
#define insert_index_tuples(target, slot, state) \
	ExecInsertIndexTuples(target, slot, state, false, false, NULL, NIL)
#else
#include "varatt.h"
#define LOCK_RECORD_XMAX xmax
#define PROC_NUMBER(vxid) ((vxid).procNumber)
#define PROC_LOCAL_XID(proc) ((proc)->vxid.lxid)
#define function_aclcheck(function, role) object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE)
#define log_empty_message(prefix) LogLogicalMessage(prefix, "", 0, true, false)
#define insert_index_tuples(target, slot, state) \
	ExecInsertIndexTuples(target, slot, state, false, false, NULL, NIL, false)
#endif

#endif
