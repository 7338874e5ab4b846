/*
 * cacheable.h
 *		Decides whether expressions depend on anything but tables and the scope.
 */
#ifndef TXCACHE_CACHEABLE_H
#define TXCACHE_CACHEABLE_H

#include "nodes/parsenodes.h"

#include "reads/verdict.h"

extern void txc_examine(Node *tree, Verdict *verdict);
extern const char *txc_setting_name(int number);
extern bool txc_may_parse_clock(Oid type);

#endif
