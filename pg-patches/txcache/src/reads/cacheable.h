/*
 * cacheable.h
 *		Decides whether expressions depend on anything but tables and the scope.
 */
#ifndef TXCACHE_CACHEABLE_H
#define TXCACHE_CACHEABLE_H

#include "nodes/parsenodes.h"

typedef enum Obstacle
{
	OBSTACLE_NONE,
	OBSTACLE_FUNCTION,			/* see Verdict.function */
	OBSTACLE_CLOCK,
	OBSTACLE_SYSTEM_COLUMN,
	OBSTACLE_OBJECT_NAME,
	OBSTACLE_CURSOR,
	OBSTACLE_UNKNOWN_PLAN
} Obstacle;

typedef struct Verdict
{
	Obstacle	obstacle;		/* the first found */
	Oid			function;
	bool		runs_queries;	/* calls SQL or PL/pgSQL, whose reads show when they run */
	bool		may_inline;		/* calls SQL that is not IMMUTABLE, and may hide an obstacle */
	List	   *row_types;		/* relations whose row type is used */
} Verdict;

extern void txc_examine(Node *tree, Verdict *verdict);
extern bool txc_has_clock_literal(Query *query, const char *text);

#endif
