/*
 * instance.h
 *		This backend's own instance, from mip.begin() to PREPARE TRANSACTION.
 */
#ifndef MIP_INSTANCE_H
#define MIP_INSTANCE_H

#include "nodes/nodes.h"

extern void mip_instance_init(void);
extern bool mip_is_instance(void);
extern void mip_check_utility(Node *statement);
extern char *mip_before_prepare(const char *gid);
extern TransactionId mip_own_plain_instance(const char *gid);

#endif
