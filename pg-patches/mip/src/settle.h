/*
 * settle.h
 *		Finishing a prepared instance, from any session.
 */
#ifndef MIP_SETTLE_H
#define MIP_SETTLE_H

/* False if the gid is not that of an instance in this database. */
extern bool mip_before_finish(const char *gid, bool commits);

#endif
