
SELECT pg_catalog.pg_extension_config_dump('mip.outcome', '');
SELECT pg_catalog.pg_extension_config_dump('mip.horizon', '');

CREATE FUNCTION mip.strategy() RETURNS text LANGUAGE sql AS $$ SELECT 'siblings 1' $$;

CREATE FUNCTION mip.begin(request text, is_last boolean DEFAULT false) RETURNS void
AS 'MODULE_PATHNAME', 'mip_begin' LANGUAGE C;

CREATE FUNCTION mip.vote(gid text, instance int, fingerprint text, result text) RETURNS void
AS 'MODULE_PATHNAME', 'mip_vote' LANGUAGE C;

CREATE FUNCTION mip.instances(request text, stop_running boolean DEFAULT false)
RETURNS TABLE (state text, gid text, instance int, fingerprint text, result text)
AS 'MODULE_PATHNAME', 'mip_instances' LANGUAGE C STRICT;

GRANT USAGE ON SCHEMA mip TO PUBLIC;
REVOKE ALL ON FUNCTION mip.begin, mip.vote, mip.instances FROM PUBLIC;
