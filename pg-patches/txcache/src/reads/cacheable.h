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
	List	   *definitions;	/* TagEntries; see definitions.h */
} Verdict;

extern void txc_examine(Node *tree, Verdict *verdict);
extern const char *txc_setting_name(int number);
extern bool txc_may_parse_clock(Oid type);

#endif
