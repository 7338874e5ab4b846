/*
 * pin.h
 *		Takes pins, and makes one the snapshot of this transaction.
 */
#ifndef TXCACHE_PIN_H
#define TXCACHE_PIN_H

#include "utils/snapshot.h"

#include "pins/era.h"

/* A snapshot that can judge xids of any age, across wraparound. */
typedef struct WideSnapshot
{
	FullTransactionId xmin;
	Snapshot	snapshot;
} WideSnapshot;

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

static inline Pin *
txc_pin_at(Era *era, uint64 number)
{
	return &era->pins[number % PIN_RING_SIZE];
}

extern FullTransactionId txc_widen_xid(TransactionId xid, FullTransactionId later);
extern WideSnapshot txc_snapshot_now(void);
extern bool txc_snapshot_sees(const WideSnapshot *view, FullTransactionId xid);

extern uint64 txc_pin_take(Era *era);
extern SnapshotData txc_pin_load(Era *era, uint64 number);
extern void txc_pin_enter(Era *era, uint64 number);
extern void txc_keep_snapshot(void);
extern void txc_pin_leave(bool committing);

#endif
