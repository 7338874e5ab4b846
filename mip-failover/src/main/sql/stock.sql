
-- Without the patches, a site has one instance of a request at a time: the holder of an advisory lock.
CREATE OR REPLACE FUNCTION mip.strategy() RETURNS text LANGUAGE sql AS $$ SELECT 'stock 3' $$;

-- A body in this form is parsed now, so a caller's search_path cannot change its meaning.
CREATE OR REPLACE FUNCTION mip.lock_key(request text) RETURNS int8 LANGUAGE sql STABLE
RETURN ('x' || pg_catalog.left(pg_catalog.encode(
    pg_catalog.sha256(pg_catalog.convert_to(request, 'UTF8')), 'hex'), 16))::bit(64)::bigint;

CREATE OR REPLACE FUNCTION mip.issued_at(request text) RETURNS timestamptz LANGUAGE sql IMMUTABLE
RETURN (CASE WHEN request ~ '^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$'
    THEN pg_catalog.to_timestamp(
        ('x' || pg_catalog.left(pg_catalog.replace(request, '-', ''), 12))::bit(48)::bigint / 1000.0)
END);

-- The outcome is read before the horizon: a purge that has removed the one has moved the other.
CREATE OR REPLACE FUNCTION mip.decision(request text)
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

CREATE OR REPLACE FUNCTION mip.refuse_commit() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE invalid_transaction_termination USING MESSAGE = 'an instance cannot commit before it has voted',
        HINT = 'The coordinator ends this transaction. Return to commit, or throw to roll back.';
END
$$;

-- Every request calls the next two.  They name the schema of each type, function and operator,
-- since to set search_path for each call is dear.  Unquoted, this name would open a block.
CREATE OR REPLACE FUNCTION mip."begin"(request text, is_last boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    is_remembered pg_catalog.bool;
    horizon pg_catalog.timestamptz;
    own_timeout pg_catalog.text := pg_catalog.current_setting('lock_timeout');
    bound pg_catalog.text := pg_catalog.current_setting('mip.lock_timeout', true);
BEGIN
    -- No deadlock detector sees a cycle that spans sites.
    bound := pg_catalog.set_config(
        'lock_timeout', CASE WHEN bound OPERATOR(pg_catalog.<>) '' THEN bound ELSE '5s' END, true);
    IF own_timeout OPERATOR(pg_catalog.<>) '0' THEN
        IF bound OPERATOR(pg_catalog.=) '0' OR own_timeout::interval OPERATOR(pg_catalog.<) bound::interval THEN
            bound := pg_catalog.set_config('lock_timeout', own_timeout, true);
        END IF;
    END IF;
    IF pg_catalog.pg_try_advisory_xact_lock(mip.lock_key(request)) IS NOT TRUE THEN
        RAISE SQLSTATE 'MP002' USING MESSAGE = 'another instance of this request is here';
    END IF;
    SELECT (SELECT o.gid IS NOT NULL FROM mip.outcome o WHERE o.request OPERATOR(pg_catalog.=) $1),
        (SELECT h.issued_at FROM mip.horizon h)
    INTO is_remembered, horizon;
    IF is_remembered THEN
        RAISE SQLSTATE 'MP001' USING MESSAGE = 'this request has already committed';
    ELSIF NOT is_remembered OR mip.issued_at(request) OPERATOR(pg_catalog.<) horizon THEN
        RAISE SQLSTATE 'MP003' USING MESSAGE = 'this request is older than the retention of outcomes';
    END IF;
    bound := pg_catalog.set_config('mip_stock.request', request, true);
    -- A commit runs a held cursor to its end, and so fails until the vote has closed this one.
    -- Unlike a deferred trigger it needs no write, and SET CONSTRAINTS does not set it off.
    EXECUTE 'DECLARE mip_unvoted NO SCROLL CURSOR WITH HOLD FOR SELECT mip.refuse_commit()';
END
$$;

-- Under a snapshot that is older than the winner, the primary key still refuses a second.
CREATE OR REPLACE FUNCTION mip.vote(gid text, instance int, fingerprint text, result text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    begun pg_catalog.text := pg_catalog.current_setting('mip_stock.request', true);
    unvoted pg_catalog.refcursor := 'mip_unvoted';
BEGIN
    IF (begun OPERATOR(pg_catalog.<>) '') IS NOT TRUE THEN
        RAISE invalid_transaction_state USING MESSAGE = 'mip.vote() needs an instance',
            HINT = 'Call mip.begin() first, and do not end the transaction in between.';
    END IF;
    INSERT INTO mip.outcome VALUES (begun, gid, 1, fingerprint, result, pg_catalog.clock_timestamp());
    CLOSE unvoted;
END
$$;

-- A null pid is that of a prepared transaction.
CREATE OR REPLACE FUNCTION mip.holders(request text) RETURNS TABLE (pid int)
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT l.pid FROM pg_locks l
    WHERE locktype = 'advisory' AND granted AND objsubid = 1
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND (classid::int8 << 32 | objid::int8) = (SELECT mip.lock_key(request));
END
$$;

-- Returns once no session runs the request, or after about a second.  A cancel is enough for one
-- that is in a statement, unless a savepoint catches it.  Only its end rolls back any other.
-- A commit that is cancelled while it waits for a synchronous standby would report success.
CREATE OR REPLACE FUNCTION mip.stop_holder(request text, holder int) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    patience timestamptz := clock_timestamp();
    is_ended boolean := false;
BEGIN
    IF current_setting('synchronous_standby_names') = ''
        AND EXISTS (SELECT FROM pg_stat_get_activity(holder) WHERE state = 'active') THEN
        PERFORM pg_cancel_backend(pid) FROM mip.holders(request) WHERE pid = holder;
        patience := patience + interval '200 ms';
    END IF;
    -- The wait of pg_terminate_backend() would poll only ten times a second.
    FOR poll IN 1..1000 LOOP
        IF NOT is_ended AND clock_timestamp() >= patience THEN
            PERFORM pg_terminate_backend(pid) FROM mip.holders(request) WHERE pid = holder;
            is_ended := true;
        END IF;
        EXIT WHEN NOT EXISTS (SELECT FROM mip.holders(request) WHERE pid = holder);
        PERFORM pg_sleep(0.001);
    END LOOP;
END
$$;

-- Tells a takeover's cancel from any other: has the bound doubled, and been set in this last while?
CREATE OR REPLACE FUNCTION mip.was_taken_over(id text, within interval, first_bound interval) RETURNS boolean
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM mip.takeover WHERE request = id AND bound > first_bound
        AND forget_at - interval '1 hour' - bound >= clock_timestamp() - within)
$$;

-- Looks in the order in which an instance moves: running, prepared, committed.  So it misses
-- none, provided that each look has a new snapshot.
CREATE OR REPLACE FUNCTION mip.instances(request text, stop_running boolean DEFAULT false)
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
        PERFORM mip.stop_holder(request, holder.pid);
        SELECT * INTO holder FROM mip.holders(request);
        is_held := FOUND;
    END IF;

    RETURN QUERY
    SELECT 'prepared', p.gid, 1, NULL, NULL FROM pg_prepared_xacts p
    WHERE p.database = current_database() AND substring(p.gid FROM '^once:[^:]*:[^:]*:(.*)$') = request;
    is_prepared := FOUND;
    IF holder.pid IS NOT NULL OR (is_held AND NOT is_prepared) THEN
        RETURN QUERY SELECT 'running', NULL, NULL::int, NULL, NULL;
    END IF;
    -- A prepared instance rules out a decision.  To look for one could mean to queue behind a
    -- VACUUM FULL that waits for that very instance.
    IF NOT is_prepared THEN
        RETURN QUERY SELECT * FROM mip.decision(request);
    END IF;

    -- What shows here may not have reached a synchronous standby, as when its session was ended
    -- while it waited for that.  This write makes our own commit wait until it has.
    IF (is_prepared OR FOUND) AND current_setting('synchronous_standby_names') <> '' THEN
        PERFORM pg_logical_emit_message(true, 'mip', '');
    END IF;
END
$$;

GRANT USAGE ON SCHEMA mip TO PUBLIC;
REVOKE ALL ON FUNCTION mip.begin, mip.vote, mip.instances, mip.decision FROM PUBLIC;
-- An upgrade needs no new grant, whatever the default privileges are.
GRANT EXECUTE ON FUNCTION mip.stop_holder, mip.was_taken_over TO PUBLIC;
END
$install$;
