\echo Use "CREATE EXTENSION txcache" to load this file. \quit

CREATE SCHEMA txcache;

-- The arguments and replies are described in docs/protocol.md.

CREATE FUNCTION txcache.feed(protocol integer, subscriber bigint, era bigint, since bigint, lease_from bigint)
RETURNS bytea AS 'MODULE_PATHNAME', 'txcache_feed' LANGUAGE C STRICT;

CREATE FUNCTION txcache.enter(subscriber bigint, era bigint, since bigint, pin bigint, untouched boolean)
RETURNS bytea AS 'MODULE_PATHNAME', 'txcache_enter' LANGUAGE C STRICT;

CREATE FUNCTION txcache.evict(changes bytea)
RETURNS boolean AS 'MODULE_PATHNAME', 'txcache_evict' LANGUAGE C STRICT;

CREATE FUNCTION txcache.status(
    OUT capture boolean,
    OUT era bigint,
    OUT newest_pin bigint,
    OUT oldest_leased_pin bigint,
    OUT subscribers integer,
    OUT holder_pid integer)
AS 'MODULE_PATHNAME', 'txcache_status' LANGUAGE C;

-- The right to call feed is the one grant.  The others check for it, and refuse in their replies:
-- an error would abort a transaction that may never have asked for the cache.
REVOKE ALL ON FUNCTION txcache.feed, txcache.status FROM PUBLIC;
GRANT EXECUTE ON FUNCTION txcache.status TO pg_monitor;
GRANT EXECUTE ON FUNCTION txcache.enter, txcache.evict TO PUBLIC;
GRANT USAGE ON SCHEMA txcache TO PUBLIC;
