/*
 * inlined.h
 *		What a query depends on through calls that the planner has inlined or folded.
 */
#ifndef TXCACHE_INLINED_H
#define TXCACHE_INLINED_H

#include "reads/verdict.h"

extern bool txc_depend_on_vanished(List *inlined, List *folded, Verdict *verdict);

#endif
