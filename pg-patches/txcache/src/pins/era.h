/*
 * era.h
 *		The shared memory of one database: its pins, leases and feed.
 *
 * An era begins with the database's first subscriber, and lasts until the server
 * stops, the database is dropped, or another database needs the memory while this
 * one has no subscriber.  Its lock guards every field but the watches.  Locks are
 * taken in this order: directory, era, DDL log, PostgreSQL's own.
 */
#ifndef TXCACHE_ERA_H
#define TXCACHE_ERA_H

#include "access/transam.h"
#include "storage/lwlock.h"
#include "storage/proc.h"

#include "tags/watch.h"

#define PIN_RING_SIZE	32768
#define MAX_SUBSCRIBERS 1024

typedef struct Pin
{
	FullTransactionId xmin;
	TransactionId xmax;
	bool		suboverflowed;
	uint32		xcnt;
	uint32		subxcnt;
	uint64		xids_at;		/* position in Era.xids of xip, then subxip */
	uint64		ddl_from;		/* the pin sees all DDL logged before this position */
	int64		taken_at_ms;
} Pin;

typedef struct Lease
{
	uint64		subscriber;
	uint64		from;			/* holds this pin and all later ones; 0 holds none */
	int64		renewed_at_ms;
	int			pid;			/* of the backend that renewed it last */
	bool		just_entered;	/* see txc_lease_extend */
} Lease;

typedef struct Change
{
	uint64		owner;			/* a full xid while pending, a pin in the feed */
	uint64		tag;
	uint64		mask;
} Change;

typedef struct Era
{
	LWLock	   *lock;
	Oid			database;		/* InvalidOid if unused; may be read without the lock */
	uint64		id;
	uint64		seal[2];		/* subscribers encrypt what they share with this */

	uint64		oldest_pin;		/* pins in [oldest_pin, next_pin) can be entered */
	uint64		next_pin;
	bool		pin_due;		/* next_pin has been promised to a token or a change */
	uint64		completions;	/* transactions ended when the newest pin was taken */
	uint64		xids_head;
	TransactionId *xids;		/* ring of txc_xid_ring_size() */
	Pin			pins[PIN_RING_SIZE];

	PGPROC	   *holder;
	int64		holder_requested_at_ms;
	int64		subscribed_at_ms;
	int			nleases;
	Lease		leases[MAX_SUBSCRIBERS];

	int			npending;
	Change	   *pending;		/* of transactions that no pin sees yet */
	uint64		feed_head;
	uint64		feed_floor;		/* the feed holds every change after this pin */
	Change	   *feed;			/* ring of txc_feed_size, in order of pin */

	Watches		watches;
} Era;

extern int	txc_max_databases;
extern int	txc_feed_size;
extern int	txc_lease_timeout_ms;
extern int	txc_max_pin_age_ms;

extern void txc_era_init(void);
extern int	txc_max_transactions(void);
extern int64 txc_now_ms(void);

extern Era *txc_era_at(int index);
extern Era *txc_era_find(Oid database);
extern Era *txc_era_lock(Oid database, LWLockMode mode);
extern Era *txc_era_begin(void);
extern void txc_era_end(Oid database);

#endif
