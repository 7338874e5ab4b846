/*
 * definitions.h
 *		The functions, operators and types that expressions depend on.
 */
#ifndef TXCACHE_DEFINITIONS_H
#define TXCACHE_DEFINITIONS_H

#include "reads/verdict.h"

extern void txc_depend_on_parsed(Node *tree, Verdict *verdict);
extern void txc_depend_on_planned(Node *tree, Verdict *verdict);
extern void txc_depend_on_functions(List *functions, bool maybe_in_body, Verdict *verdict);
extern void txc_depend_on_variable(Oid type, Verdict *verdict);
extern void txc_depend_on_named_type(Oid type, Verdict *verdict);

#endif
