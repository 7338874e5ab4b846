/*
 * verdict.h
 *		What is known of a query: why it cannot be cached, and the definitions it uses.
 */
#ifndef TXCACHE_VERDICT_H
#define TXCACHE_VERDICT_H

#include "nodes/pg_list.h"

typedef enum Obstacle
{
	OBSTACLE_NONE,
	OBSTACLE_FUNCTION,			/* see Verdict.function */
	OBSTACLE_SYSTEM_COLUMN,
	OBSTACLE_OBJECT_NAME,
	OBSTACLE_CURSOR,
	OBSTACLE_TEMPORARY_TYPE,
	OBSTACLE_UNKNOWN_PLAN
} Obstacle;

typedef struct Verdict
{
	Obstacle	obstacle;		/* the first found */
	Oid			function;
	bool		varies;			/* reads the clock or random numbers, which a client may accept */
	Oid			varying_function;	/* through this, if any */
	List	   *settings;		/* numbers of the custom settings that it reads */
	bool		runs_queries;	/* calls SQL or PL/pgSQL, whose reads show when they run */
	bool		gains_matter;	/* further privileges could change its rows, or a name's meaning */
	List	   *definitions;	/* TagEntries; see txc_depend */
} Verdict;

extern bool txc_tag_list_add(List **entries, uint64 tag, uint64 mask);
extern void txc_depend(uint64 tag, uint64 mask, Verdict *verdict);

#endif
