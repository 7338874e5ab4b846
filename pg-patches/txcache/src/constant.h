/*
 * constant.h
 *		Changes one of the server's constant tables of functions.
 */
#ifndef TXCACHE_CONSTANT_H
#define TXCACHE_CONSTANT_H

extern bool txc_overwrite_constant(const void *target, const void *source, size_t size);

#endif
