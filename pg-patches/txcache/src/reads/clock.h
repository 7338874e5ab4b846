/*
 * clock.h
 *		Notices when the text of a date or time is read from the clock.
 */
#ifndef TXCACHE_CLOCK_H
#define TXCACHE_CLOCK_H

#include "nodes/parsenodes.h"

extern void txc_clock_init(void);
extern bool txc_clock_is_watched(void);
extern uint64 txc_clock_reads(void);
extern bool txc_has_clock_literal(Query *query, const char *text);

#endif
