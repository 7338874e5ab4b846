/*
 * reload.h
 *		Ends every entry when a reload changes the server's settings.  Callers hold
 *		the era's lock exclusively.
 */
#ifndef TXCACHE_RELOAD_H
#define TXCACHE_RELOAD_H

#include "pins/era.h"

extern void txc_reload_check_settings(Era *era);
extern void txc_reload_check_without_holder(Era *era);

#endif
