
CREATE OR REPLACE FUNCTION mip.strategy() RETURNS text LANGUAGE sql AS $$ SELECT 'siblings 2' $$;
