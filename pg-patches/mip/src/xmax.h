/*
 * xmax.h
 *		Reading and replacing all who hold a tuple.  The buffer is locked exclusively.
 */
#ifndef MIP_XMAX_H
#define MIP_XMAX_H

#include "access/htup.h"
#include "access/multixact.h"
#include "nodes/lockoptions.h"
#include "storage/buf.h"

typedef struct Holders
{
	int			count;
	MultiXactMember *members;	/* those still in progress, with room for one more */
	bool		updated;		/* an updater has committed */
	bool		dead_updater;	/* an updater has aborted or crashed */
} Holders;

extern LockTupleMode mip_lock_mode(MultiXactStatus status);
extern Holders mip_read_holders(HeapTupleHeader header);
extern void mip_write_holders(Buffer buffer, HeapTuple tuple, const Holders *holders, ItemPointer link);

#endif
