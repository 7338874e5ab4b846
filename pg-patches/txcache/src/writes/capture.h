/*
 * capture.h
 *		Sees every row written to a heap table.
 */
#ifndef TXCACHE_CAPTURE_H
#define TXCACHE_CAPTURE_H

extern void txc_capture_init(void);
extern bool txc_capture_is_installed(void);

#endif
