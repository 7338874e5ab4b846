/*
 * statement.h
 *		What a pinned statement uses besides rows, in all of its queries and functions.
 */
#ifndef TXCACHE_STATEMENT_H
#define TXCACHE_STATEMENT_H

#include "reads/verdict.h"

extern void txc_statement_begin_query(Verdict *verdict);
extern void txc_statement_add(const Verdict *verdict);
extern void txc_statement_finish(void);
extern void txc_statement_restart(void);

#endif
