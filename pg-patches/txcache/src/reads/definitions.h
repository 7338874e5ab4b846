/*
 * definitions.h
 *		The definitions that a query depends on.  Each function adds tags to a verdict.
 */
#ifndef TXCACHE_DEFINITIONS_H
#define TXCACHE_DEFINITIONS_H

#include "nodes/plannodes.h"

#include "reads/cacheable.h"
#include "tags/object.h"
#include "tags/tag_set.h"

/* What a statement's text says of how its columns were found. */
typedef struct Wording Wording;

/* definitions.c */
extern void txc_depend(uint64 tag, uint64 mask, Verdict *verdict);
extern void txc_depend_on_parsed(Node *tree, Verdict *verdict);
extern void txc_depend_on_planned(Node *tree, Verdict *verdict);
extern bool txc_depend_on_vanished(List *inlined, List *folded, Verdict *verdict);
extern void txc_depend_on_variable(Oid type, Verdict *verdict);
extern void txc_depend_on_named_type(Oid type, Verdict *verdict);

/* inlined.c */
extern void txc_depend_on_body(Oid function, Verdict *verdict);

/* names.c */
extern void txc_depend_on_schema(Oid schema, Verdict *verdict);
extern void txc_depend_on_name(Oid schema, const char *name, uint64 kind, Verdict *verdict);
extern void txc_depend_on_path(Verdict *verdict);
extern void txc_depend_on_role(Oid role, Verdict *verdict);

/* relations.c */
extern bool txc_is_name_char(char c);
extern const char *txc_skip_spaces(const char *at);
extern Wording *txc_wording(Query *query, const char *text);
extern bool txc_depend_on_relation(Oid relid, Verdict *verdict);
extern void txc_depend_on_relations(PlannedStmt *plan, const Wording *wording, Verdict *verdict);

#endif
