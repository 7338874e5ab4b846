/*
 * stop.h
 *		Stopping the running instances of a family.
 */
#ifndef MIP_STOP_H
#define MIP_STOP_H

#include "nodes/parsenodes.h"

#include "family.h"

extern void mip_stop_init(void);

/* Returns once no instance is running.  The caller holds the mutex. */
extern void mip_stop_running(const Family *family);

/* Takes the family of this backend's instance, or NULL once that has ended. */
extern void mip_stop_watch(const Family *family);

extern void mip_stop_check_command(const TransactionStmt *command);

#endif
