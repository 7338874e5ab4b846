/*
 * prefixes.h
 *		Tells the custom settings of libraries from those of applications.
 */
#ifndef TXCACHE_PREFIXES_H
#define TXCACHE_PREFIXES_H

extern Size txc_prefixes_size(void);
extern void txc_prefixes_attach(void);
extern bool txc_prefix_is_of_library(const char *setting);
extern void txc_prefix_claim_for_library(const char *setting);
extern uint32 txc_prefixes_generation(void);

#endif
