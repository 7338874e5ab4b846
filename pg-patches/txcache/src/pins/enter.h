/*
 * enter.h
 *		Makes a pin the snapshot of the running transaction.
 */
#ifndef TXCACHE_ENTER_H
#define TXCACHE_ENTER_H

#include "pins/era.h"
#include "pins/snapshot.h"

/* The pin that this transaction is in. */
typedef struct EnteredPin
{
	Era		   *era;			/* NULL if there is none */
	uint64		era_id;
	uint64		number;
	uint64		ddl_from;
	WideSnapshot view;
} EnteredPin;

extern EnteredPin txc_entered;

static inline bool
txc_is_pinned(void)
{
	return txc_entered.era != NULL;
}

extern void txc_pin_enter(Era *era, uint64 number);
extern void txc_keep_snapshot(void);
extern void txc_pin_leave(bool committing);

#endif
