/*
 * join_keys.h
 *		Names the rows that matter to a scan, from the other side of a join.
 */
#ifndef TXCACHE_JOIN_KEYS_H
#define TXCACHE_JOIN_KEYS_H

#include "reads/tracking.h"

extern void txc_link_join(TrackedQuery *query, PlanState *join);
extern void txc_link_observe(Link *link, TupleTableSlot *row);
extern bool txc_link_report(Tracked *scan);

#endif
