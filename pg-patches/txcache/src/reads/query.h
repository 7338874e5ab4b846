/*
 * query.h
 *		Tracks what one query reads.
 */
#ifndef TXCACHE_QUERY_H
#define TXCACHE_QUERY_H

#include "executor/execdesc.h"

extern void txc_query_track(QueryDesc *query);
extern void txc_query_report(QueryDesc *query);

#endif
