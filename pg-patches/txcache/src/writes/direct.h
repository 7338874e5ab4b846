/*
 * direct.h
 *		Finds the writes that did not come through the table access method.
 */
#ifndef TXCACHE_DIRECT_H
#define TXCACHE_DIRECT_H

#include "utils/relcache.h"

#include "tags/tag_set.h"

extern void txc_direct_discount(Relation rel);
extern void txc_direct_collect(TagSet *changes);
extern void txc_direct_forget(void);

#endif
