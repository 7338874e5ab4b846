/*
 * era_lifecycle.h
 *		Begins and ends eras.  Callers hold none of our locks.
 */
#ifndef TXCACHE_ERA_LIFECYCLE_H
#define TXCACHE_ERA_LIFECYCLE_H

#include "pins/era.h"

extern Era *txc_era_begin(void);
extern void txc_era_end(Oid database);

#endif
