/*
 * holder.h
 *		The background worker whose xmin keeps VACUUM away from leased pins.
 */
#ifndef TXCACHE_HOLDER_H
#define TXCACHE_HOLDER_H

#include "pins/era.h"

/* The caller holds the era's lock exclusively. */
extern void txc_holder_place(Era *era);
extern void txc_holder_dismiss(Era *era);

/* The caller holds no lock. */
extern void txc_holder_launch(void);

#endif
