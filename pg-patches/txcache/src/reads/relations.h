/*
 * relations.h
 *		How a query depends on the definitions of its relations and their columns.
 */
#ifndef TXCACHE_RELATIONS_H
#define TXCACHE_RELATIONS_H

#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

#include "reads/verdict.h"

/* What a statement's text says of how its columns were found. */
typedef struct Wording Wording;

extern bool txc_is_name_char(char c);
extern const char *txc_skip_spaces(const char *at);
extern Wording *txc_wording(Query *query, const char *text);
extern bool txc_depend_on_relation(Oid relid, Verdict *verdict);
extern void txc_depend_on_relations(PlannedStmt *plan, const Wording *wording, Verdict *verdict);

#endif
