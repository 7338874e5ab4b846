/*
 * names.h
 *		What decides which object a name means, and whether the session may use it.
 */
#ifndef TXCACHE_NAMES_H
#define TXCACHE_NAMES_H

#include "reads/verdict.h"

extern void txc_depend_on_schema(Oid schema, Verdict *verdict);
extern void txc_depend_on_name(Oid schema, const char *name, uint64 kind, Verdict *verdict);
extern void txc_depend_on_path(Verdict *verdict);
extern void txc_depend_on_role(Oid role, Verdict *verdict);

#endif
