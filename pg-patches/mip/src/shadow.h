/*
 * shadow.h
 *		The tuples that this transaction has updated or deleted without saying so in
 *		their headers.
 */
#ifndef MIP_SHADOW_H
#define MIP_SHADOW_H

#include "access/htup.h"
#include "utils/relcache.h"

extern bool mip_has_shadows(void);
extern void mip_shadow_add(Relation relation, ItemPointer tid, ItemPointer link, CommandId cid);
extern bool mip_shadow_command(HeapTuple tuple, CommandId *cid);
extern bool mip_shadow_link(HeapTuple tuple, ItemPointer link, TransactionId *xmax);
extern void mip_shadows_forget(void);

extern bytea *mip_shadows_pack(void);
extern void mip_shadows_stamp(const bytea *packed);

#ifdef MIP_CRASH_POINTS
extern int	mip_crash_after_stamps;
#endif

#endif
