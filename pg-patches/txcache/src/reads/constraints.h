/*
 * constraints.h
 *		Where the planner takes an index's or a constraint's word for a table's rows.
 */
#ifndef TXCACHE_CONSTRAINTS_H
#define TXCACHE_CONSTRAINTS_H

#include "nodes/pathnodes.h"

#include "reads/verdict.h"

extern void txc_constraints_init(void);
extern void txc_constraints_enter(void);
extern void txc_depend_on_constraints(PlannerInfo *root, Verdict *verdict);

#endif
