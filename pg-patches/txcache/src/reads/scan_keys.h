/*
 * scan_keys.h
 *		Names the rows that a scan can return, from the equalities in its conditions.
 */
#ifndef TXCACHE_SCAN_KEYS_H
#define TXCACHE_SCAN_KEYS_H

#include "reads/tracking.h"

extern Var *txc_scan_column(PlanState *scan, Expr *expr);
extern ScanKeys *txc_scan_keys_find(PlanState *scan, Relation table);
extern bool txc_scan_keys_are_unique(const ScanKeys *keys);
extern void txc_scan_keys_observe(ScanKeys *keys, bool returned_row);
extern bool txc_scan_keys_report(ScanKeys *keys, uint64 columns);

#endif
