/*
 * rows.h
 *		What the heap asks of us while an instance runs.
 */
#ifndef MIP_ROWS_H
#define MIP_ROWS_H

#include "family.h"

/* The family must outlast the transaction. */
extern void mip_rows_begin(const Family *family);
extern void mip_rows_end(void);

#endif
