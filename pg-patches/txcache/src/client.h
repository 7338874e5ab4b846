/*
 * client.h
 *		Messages that ride along with a statement's own reply.
 */
#ifndef TXCACHE_CLIENT_H
#define TXCACHE_CLIENT_H

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"

#define PARAMETER_STATUS_MESSAGE 'S'

/* A parallel worker's output goes to its leader, which would not understand it. */
static inline bool
txc_has_client(void)
{
	return whereToSendOutput == DestRemote && MyProcPort != NULL;
}

/*
 * PgBouncer needs a status message whole in its buffer, and before it had a way to move one
 * that lay across the buffer's end, it hung on any longer than this, header included.
 */
#define MAX_STATUS_MESSAGE 64
#define MESSAGE_HEADER 5

/*
 * Sends a value that is in the client's encoding, and fits such a message.  Never allocates or
 * fails, so it is safe after commit.
 */
static inline void
txc_send_status(const char *name, const char *value)
{
	char		body[MAX_STATUS_MESSAGE - MESSAGE_HEADER];
	StringInfoData message = {.data = body, .cursor = PARAMETER_STATUS_MESSAGE};

	message.len = snprintf(body, sizeof(body), "%s%c%s", name, '\0', value) + 1;
	Assert(message.len <= sizeof(body));
	pq_endmessage_reuse(&message);
}

#endif
