/*
 * lease.h
 *		Subscribers' claims on pins.  Callers hold the era's lock exclusively.
 */
#ifndef TXCACHE_LEASE_H
#define TXCACHE_LEASE_H

#include "pins/era.h"

extern uint64 txc_lease_renew(Era *era, uint64 subscriber, uint64 from);
extern void txc_lease_extend(Era *era, uint64 subscriber, uint64 pin);
extern void txc_lease_settle(Era *era);

/* holder.c */
extern void txc_holder_place(Era *era);
extern void txc_holder_dismiss(Era *era);
extern void txc_holder_cover_reloads(Era *era);

/* The caller holds no lock. */
extern void txc_holder_launch(void);

#endif
