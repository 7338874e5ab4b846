/*
 * ddl_statement.h
 *		Watches utility statements for what the catalogs will not show.
 */
#ifndef TXCACHE_DDL_STATEMENT_H
#define TXCACHE_DDL_STATEMENT_H

extern void txc_ddl_statement_init(void);
extern bool txc_was_altered(Oid relid);
extern bool txc_ddl_only_reorganizes(void);
extern bool txc_ddl_finished_prepared(void);
extern void txc_ddl_statement_forget(void);

#endif
