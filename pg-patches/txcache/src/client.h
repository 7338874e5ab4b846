/*
 * client.h
 *		Messages that ride along with a statement's own reply.
 */
#ifndef TXCACHE_CLIENT_H
#define TXCACHE_CLIENT_H

#include "miscadmin.h"
#include "tcop/tcopprot.h"

/* A parallel worker's output goes to its leader, which would not understand it. */
static inline bool
txc_has_client(void)
{
	return whereToSendOutput == DestRemote && MyProcPort != NULL;
}

extern void txc_client_knows_us_as(int pid);
extern void txc_send_status(const char *name, const char *value);
extern void txc_send_pieces(const char *name, const char *prefix, const char *text, int ascii_length);
extern char *txc_write_hex(char *target, uint64 number, int digits);

#endif
