/*
 * outcome.h
 *		The table mip.outcome.  Callers hold the family's mutex and have a snapshot.
 */
#ifndef MIP_OUTCOME_H
#define MIP_OUTCOME_H

#include "nodes/pg_list.h"

#include "family.h"

/* Of a committed one whose retention has passed, no field is set. */
typedef struct Outcome
{
	char	   *gid;
	int32		instance;
	char	   *fingerprint;
	text	   *result;
	bytea	   *shadows;
} Outcome;

extern Outcome *mip_committed_outcome(const Family *family);
extern List *mip_prepared_outcomes(const Family *family);
extern void mip_insert_outcome(const Family *family, const Outcome *outcome);
extern bool mip_is_past_horizon(const Family *family);

#endif
