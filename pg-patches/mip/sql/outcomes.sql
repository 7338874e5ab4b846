CREATE SCHEMA mip;

-- Each request's one committed result.  An instance inserts its row in its own transaction.
CREATE TABLE mip.outcome (
    request text COLLATE "C" PRIMARY KEY,
    gid text,
    instance int,
    fingerprint text,
    result text,
    decided_at timestamptz,  -- null, like all but the id, once the retention has passed
    shadows bytea            -- what a sibling must write before it commits
);
CREATE INDEX outcome_decided_at ON mip.outcome (decided_at);

-- An id that was issued before this may have run, and been forgotten.
CREATE TABLE mip.horizon (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    issued_at timestamptz NOT NULL
);

-- Only a version 7 UUID tells its age.
CREATE FUNCTION mip.issued_at(request text) RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN request OPERATOR(pg_catalog.~) '^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$'
        THEN pg_catalog.to_timestamp(
            ('x' || pg_catalog.left(pg_catalog.replace(request, '-', ''), 12))::bit(48)::int8 / 1000.0)
    END
$$;

-- Forgets up to 10,000 old results, and returns how many.  An id that does not tell its age
-- stays, so that it is refused rather than run again.
--
-- An outcome here may be all that tells another site to commit.  So the caller lists the sites
-- that it has looked at, and the requests that are in doubt there.  It reads the cut from this
-- site's clock before it looks, so that what commits meanwhile is kept.
CREATE FUNCTION mip.purge(cut timestamptz, sites text[], in_doubt text[]) RETURNS int
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old text[];
BEGIN
    IF cut > now() THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outcomes cannot be purged up to a time in the future';
    END IF;
    old := ARRAY(
        SELECT request FROM mip.outcome
        WHERE decided_at < cut AND coalesce(mip.issued_at(request) < cut, true) AND request <> ALL (in_doubt)
            AND string_to_array(split_part(gid, ':', 3), ',') <@ sites
        LIMIT 10000 FOR UPDATE SKIP LOCKED);
    INSERT INTO mip.horizon AS h VALUES (true, cut)
    ON CONFLICT (single) DO UPDATE SET issued_at = greatest(h.issued_at, cut);
    DELETE FROM mip.outcome WHERE request = ANY (old) AND mip.issued_at(request) IS NOT NULL;
    UPDATE mip.outcome
    SET gid = NULL, instance = NULL, fingerprint = NULL, result = NULL, decided_at = NULL, shadows = NULL
    WHERE request = ANY (old);
    RETURN cardinality(old);
END
$$;
REVOKE ALL ON FUNCTION mip.purge FROM PUBLIC;
