/*
 * defaults.h
 *		Ends the entries of sessions whose role or database now has other defaults.
 */
#ifndef TXCACHE_DEFAULTS_H
#define TXCACHE_DEFAULTS_H

extern Size txc_defaults_size(void);
extern void txc_defaults_attach(void);
extern void txc_defaults_init(void);
extern void txc_defaults_watch_session(void);

#endif
