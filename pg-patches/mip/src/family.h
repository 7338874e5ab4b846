/*
 * family.h
 *		The instances of one request in this database.
 */
#ifndef MIP_FAMILY_H
#define MIP_FAMILY_H

#include "common/sha2.h"
#include "storage/lock.h"

#define MAX_REQUEST_BYTES 112

/* The request has been decided; cannot take this instance; is too old; has other arguments; has stopped it. */
#define ERRCODE_MIP_DECIDED		MAKE_SQLSTATE('M', 'P', '0', '0', '1')
#define ERRCODE_MIP_OVERTAKEN	MAKE_SQLSTATE('M', 'P', '0', '0', '2')
#define ERRCODE_MIP_EXPIRED		MAKE_SQLSTATE('M', 'P', '0', '0', '3')
#define ERRCODE_MIP_CONFLICT	MAKE_SQLSTATE('M', 'P', '0', '0', '4')
#define ERRCODE_MIP_STOPPED		MAKE_SQLSTATE('M', 'P', '0', '0', '5')

typedef struct Family
{
	char		request[MAX_REQUEST_BYTES + 1];
	uint8		digest[PG_SHA256_DIGEST_LENGTH];
} Family;

extern void mip_family_init(Family *family, const char *request);
extern const char *mip_request_of_gid(const char *gid);

extern void mip_family_lock(const Family *family, bool past_prepare);
extern void mip_family_unlock(const Family *family, bool past_prepare);

extern void mip_family_join(const Family *family);
extern bool mip_family_has(const Family *family, TransactionId xid);
extern bool mip_family_has_prepared(const Family *family);
extern int	mip_family_size(const Family *family);
extern VirtualTransactionId *mip_family_running(const Family *family, int *count);
extern int	mip_process_of(VirtualTransactionId instance);

extern void mip_family_set_stopping(const Family *family, bool is_stopping);
extern bool mip_family_is_stopping(const Family *family);

#endif
