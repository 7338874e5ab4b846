/*
 * ddl_catalog.h
 *		Finds what DDL has changed, by comparing catalog rows before and after.
 */
#ifndef TXCACHE_DDL_CATALOG_H
#define TXCACHE_DDL_CATALOG_H

extern void txc_compare_catalogs(bool ignore_storage);

#endif
