/*
 * era.h
 *		The shared memory of one database: its pins, leases and feed.
 *
 * An era is one life of that memory: see era_lifecycle.c.  Its lock guards every field
 * but the watches and the inboxes.  Locks are taken in this order: directory, era, inbox,
 * DDL log, PostgreSQL's own.
 */
#ifndef TXCACHE_ERA_H
#define TXCACHE_ERA_H

#include "access/transam.h"
#include "datatype/timestamp.h"
#include "storage/lwlock.h"
#include "storage/proc.h"

#include "tags/watch.h"

#define PIN_RING_SIZE	(1 << 19)
#define ENDED_RING_SIZE (1 << 21)
#define MAX_SUBSCRIBERS 1024
#define LEASE_SENT_PINS 4
#define ERA_INBOXES		16
#define INBOX_SIZE		512

/* A snapshot with more subtransactions than this asks pg_subtrans instead. */
#define MAX_PIN_SUBXIDS 1024

/* A snapshot, without its list of running transactions: see pin.c. */
typedef struct Pin
{
	FullTransactionId xmin;
	uint64		ddl_from;		/* the pin sees all DDL logged before this position */
	TransactionId xmax;
	uint32		xcnt:31;
	uint32		has_subxids:1;
	uint32		ended_from;		/* Era.ended_head when it was taken */
	uint32		taken_at_ms;	/* the clock's low bits */
} Pin;

typedef struct SentPin
{
	uint64		pin;
	int64		at_ms;
} SentPin;

typedef struct Lease
{
	uint64		subscriber;
	uint64		from;			/* holds this pin and all later ones; 0 holds none */
	int64		renewed_at_ms;
	int			pid;			/* of the backend that renewed it last; 0 once gone */
	bool		just_entered;	/* see txc_lease_extend */
	int			newest_sent;
	SentPin		sent[LEASE_SENT_PINS];	/* a ring: see news.c */
} Lease;

typedef struct Change
{
	uint64		owner;			/* a full xid while pending, a pin in the feed */
	uint64		tag;
	uint64		mask;
} Change;

/* Changes of transactions that no pin sees yet: see inbox.c. */
typedef struct Inbox
{
	LWLock	   *lock;
	int			count;
	Change		changes[INBOX_SIZE];
} Inbox;

typedef struct Era
{
	LWLock	   *lock;
	int64		locked_at_ns;	/* 0 unless held exclusively, by txc_era_lock or its like */
	uint64		lock_holds;
	uint64		lock_held_ns;

	Oid			database;		/* InvalidOid if unused; may be read without the lock */
	uint64		id;
	uint64		seal[2];		/* subscribers encrypt what they share with this */

	uint64		oldest_pin;		/* pins in [oldest_pin, next_pin) can be entered */
	uint64		next_pin;
	bool		pin_due;		/* next_pin has been promised to a token or a change */
	uint64		completions;	/* transactions ended when the newest pin was taken */
	int64		pin_made_at_ms;

	/* What the newest pin sees as running.  There is room for txc_max_transactions(). */
	TransactionId *running;		/* sorted */
	int			nrunning;
	TransactionId subxids[MAX_PIN_SUBXIDS];
	int			nsubxids;		/* -1 if there are too many */

	TransactionId *ended;		/* ring of the xids that have left "running", in that order */
	uint32		ended_head;

	uint64		settings;		/* hash of the server's, as the holder saw them last; or 0 */
	TimestampTz reloads_seen_at;

	int			exclusive_commands; /* under way in any database; outlasts the era */
	PGPROC	   *holder;
	int64		holder_requested_at_ms;
	int64		subscribed_at_ms;
	int			nleases;
	Lease		leases[MAX_SUBSCRIBERS];

	int			npending;
	Change	   *pending;		/* those that no inbox has taken */
	Inbox		inboxes[ERA_INBOXES];
	uint64		feed_head;
	uint64		feed_floor;		/* the feed holds every change after this pin */
	Change	   *feed;			/* ring of txc_feed_size, in order of pin */

	Watches		watches;
	Pin			pins[PIN_RING_SIZE];
} Era;

/* All of the eras, used or not.  Nothing here changes once the server has started. */
typedef struct EraDirectory
{
	LWLock	   *lock;			/* held to begin or end an era */
	uint64		secret[2];		/* the key of the tags' hashes */
	Era		   *eras[FLEXIBLE_ARRAY_MEMBER];	/* txc_max_databases of them */
} EraDirectory;

extern int	txc_max_databases;
extern EraDirectory *txc_directory;

extern int64 txc_now_ms(void);
extern void txc_draw_random(void *target, size_t size);

extern Era *txc_era_at(int index);
extern Era *txc_era_find(Oid database);
extern Era *txc_era_lock(Oid database, LWLockMode mode);
extern void txc_era_lock_exclusive(Era *era);
extern bool txc_era_lock_or_wait(Era *era);
extern void txc_era_unlock(Era *era);
extern const char *txc_era_show_lock_time(void);

#endif
