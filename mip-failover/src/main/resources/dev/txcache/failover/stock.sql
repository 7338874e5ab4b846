
-- Without the patches, a site has one instance of a request at a time: the holder of an advisory lock.
CREATE FUNCTION mip.strategy() RETURNS text LANGUAGE sql AS $$ SELECT 'stock 1' $$;

CREATE FUNCTION mip.lock_key(request text) RETURNS int8
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN ('x' || pg_catalog.left(pg_catalog.encode(
        pg_catalog.sha256(pg_catalog.convert_to(request, 'UTF8')), 'hex'), 16))::bit(64)::int8;
END
$$;

-- The outcome is read before the horizon: a purge that has removed the one has moved the other.
CREATE FUNCTION mip.decision(request text)
RETURNS TABLE (state text, gid text, instance int, fingerprint text, result text)
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT CASE WHEN o.gid IS NULL THEN 'expired' ELSE 'committed' END, o.gid, o.instance, o.fingerprint, o.result
    FROM mip.outcome o WHERE o.request = decision.request;
    IF NOT FOUND THEN
        RETURN QUERY
        SELECT 'expired', NULL, NULL::int, NULL, NULL FROM mip.horizon h WHERE mip.issued_at(request) < h.issued_at;
    END IF;
END
$$;

CREATE FUNCTION mip.begin(request text, is_last boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    decided text;
BEGIN
    IF pg_catalog.pg_try_advisory_xact_lock(mip.lock_key(request)) IS NOT TRUE THEN
        RAISE SQLSTATE 'MP002' USING MESSAGE = 'another instance of this request is here';
    END IF;
    SELECT state INTO decided FROM mip.decision(request);
    IF decided = 'committed' THEN
        RAISE SQLSTATE 'MP001' USING MESSAGE = 'this request has already committed';
    ELSIF decided = 'expired' THEN
        RAISE SQLSTATE 'MP003' USING MESSAGE = 'this request is older than the retention of outcomes';
    END IF;
    PERFORM pg_catalog.set_config('mip_stock.request', request, true);
END
$$;

-- Under a snapshot that is older than the winner, the primary key still refuses a second.
CREATE FUNCTION mip.vote(gid text, instance int, fingerprint text, result text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    begun text := current_setting('mip_stock.request', true);
BEGIN
    IF coalesce(begun, '') = '' THEN
        RAISE invalid_transaction_state USING MESSAGE = 'mip.vote() needs an instance',
            HINT = 'Call mip.begin() first, and do not end the transaction in between.';
    END IF;
    INSERT INTO mip.outcome VALUES (begun, gid, 1, fingerprint, result, clock_timestamp());
END
$$;

-- A null pid is that of a prepared transaction.
CREATE FUNCTION mip.holders(request text) RETURNS TABLE (pid int)
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT l.pid FROM pg_locks l
    WHERE locktype = 'advisory' AND granted AND objsubid = 1
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND (classid::int8 << 32 | objid::int8) = (SELECT mip.lock_key(request));
END
$$;

-- Looks in the order in which an instance moves: running, prepared, committed.  So it misses
-- none, provided that each look has a new snapshot.
CREATE FUNCTION mip.instances(request text, stop_running boolean DEFAULT false)
RETURNS TABLE (state text, gid text, instance int, fingerprint text, result text)
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder record;
    is_held boolean;
    is_prepared boolean;
BEGIN
    IF pg_is_in_recovery() OR current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE invalid_transaction_state USING MESSAGE = 'mip.instances() needs the primary, and READ COMMITTED';
    END IF;
    SELECT * INTO holder FROM mip.holders(request);
    is_held := FOUND;
    IF stop_running AND holder.pid IS NOT NULL THEN
        PERFORM pg_terminate_backend(holder.pid);
        -- Its own wait would poll only ten times a second.
        FOR poll IN 1..1000 LOOP
            SELECT * INTO holder FROM mip.holders(request);
            is_held := FOUND;
            EXIT WHEN holder.pid IS NULL;
            PERFORM pg_sleep(0.001);
        END LOOP;
    END IF;

    RETURN QUERY
    SELECT 'prepared', p.gid, 1, NULL, NULL FROM pg_prepared_xacts p
    WHERE p.database = current_database() AND substring(p.gid FROM '^once:[^:]*:[^:]*:(.*)$') = request;
    is_prepared := FOUND;
    IF holder.pid IS NOT NULL OR (is_held AND NOT is_prepared) THEN
        RETURN QUERY SELECT 'running', NULL, NULL::int, NULL, NULL;
    END IF;
    RETURN QUERY SELECT * FROM mip.decision(request);
END
$$;

GRANT USAGE ON SCHEMA mip TO PUBLIC;
REVOKE ALL ON FUNCTION mip.begin, mip.vote, mip.instances, mip.decision FROM PUBLIC;
