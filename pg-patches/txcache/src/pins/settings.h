/*
 * settings.h
 *		The settings that may change what a query returns.
 */
#ifndef TXCACHE_SETTINGS_H
#define TXCACHE_SETTINGS_H

#include "utils/guc_tables.h"

extern void txc_settings_init(void);
extern uint64 txc_settings_hash(bool with_every_placeholder);
extern bool txc_setting_matters(const char *name);
extern void txc_settings_announce_libraries(void);

#endif
