
-- When a request's running instances may next be stopped.  All nodes share this clock, so it does
-- not matter how many retries there are, or how soon each gives up.  A crash empties the table,
-- and ends those instances too.
CREATE UNLOGGED TABLE IF NOT EXISTS mip.takeover (
    request text COLLATE "C" PRIMARY KEY,
    bound interval NOT NULL,
    due_at timestamptz,  -- null while no instance is known to be in the way
    forget_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS takeover_forget_at ON mip.takeover (forget_at);

-- Takes whether a caller has found an instance running, and returns whether it may stop that.
-- Of all who ask, one may after each bound, and the bound then doubles.  So work of any length
-- comes to have the time that it needs.
CREATE OR REPLACE FUNCTION mip.may_take_over(id text, is_blocked boolean, first_bound interval) RETURNS boolean
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    memory CONSTANT interval := '1 hour';
BEGIN
    -- It goes by the grant on mip.begin(), so that an upgrade needs no new one.
    IF NOT has_function_privilege(coalesce(nullif(current_setting('role'), 'none')::name, session_user),
                                  'mip.begin(text, boolean)', 'EXECUTE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to take over a request',
            HINT = 'Run: GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA mip TO <the role>';
    END IF;
    IF NOT is_blocked THEN
        UPDATE mip.takeover SET due_at = NULL WHERE request = id AND due_at IS NOT NULL;
        RETURN false;
    END IF;

    UPDATE mip.takeover SET bound = 2 * bound, due_at = moment + 2 * bound, forget_at = moment + 2 * bound + memory
    WHERE request = id AND due_at <= moment;
    IF FOUND THEN
        RETURN true;
    END IF;
    IF NOT EXISTS (SELECT FROM mip.takeover WHERE request = id AND due_at IS NOT NULL) THEN
        INSERT INTO mip.takeover AS t VALUES (id, first_bound, moment + first_bound, moment + first_bound + memory)
        ON CONFLICT (request) DO UPDATE SET due_at = moment + t.bound, forget_at = moment + t.bound + memory
        WHERE t.due_at IS NULL;
        DELETE FROM mip.takeover WHERE request = ANY (ARRAY(
            SELECT request FROM mip.takeover WHERE forget_at < moment LIMIT 100 FOR UPDATE SKIP LOCKED));
    END IF;
    RETURN false;
END
$$;
GRANT EXECUTE ON FUNCTION mip.may_take_over TO PUBLIC;
