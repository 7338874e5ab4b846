/*
 * procedural.h
 *		What PL/pgSQL evaluates without the executor.
 */
#ifndef TXCACHE_PROCEDURAL_H
#define TXCACHE_PROCEDURAL_H

#include "parser/parse_node.h"

#include "reads/verdict.h"

extern void txc_procedural_parsed(ParseState *parser);
extern List *txc_procedural_plans(List *called, Verdict *variables);
extern void txc_procedural_restart(void);
extern void txc_procedural_forget_casts(void);

#endif
