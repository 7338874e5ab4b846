
DO $$
BEGIN
    IF mip.strategy() NOT IN ('stock 1', 'stock 2') THEN
        RAISE 'this upgrade is for the schema ''stock 1'', and this database has ''%''', mip.strategy()
            USING HINT = 'With the sibling patches, run: ALTER EXTENSION mip UPDATE';
    END IF;
    CREATE OR REPLACE FUNCTION mip.strategy() RETURNS text LANGUAGE sql AS $body$ SELECT 'stock 2' $body$;
END
$$;
