/*
 * ddl_temporary.h
 *		Gives a session a scope of its own while it has temporary objects.
 */
#ifndef TXCACHE_DDL_TEMPORARY_H
#define TXCACHE_DDL_TEMPORARY_H

extern void txc_temporary_init(void);
extern void txc_temporary_name_changed(void);

#endif
