-- Installs or upgrades the schema of mip-failover in a database that lacks the sibling patches.
-- It does nothing if that is up to date, and the site may be live.
DO $install$
DECLARE
    installed text;
BEGIN
IF pg_catalog.to_regproc('mip.strategy') IS NOT NULL THEN
    installed := mip.strategy();
END IF;
IF installed = 'stock 3' THEN
    RETURN;
ELSIF installed LIKE 'siblings %' THEN
    RAISE 'this is the stock schema, and this database has the mip extension'
        USING HINT = 'Leave this script out, and run: ALTER EXTENSION mip UPDATE';
ELSIF installed NOT IN ('stock 1', 'stock 2') THEN
    RAISE 'this database has the schema ''%'', which is newer than this script', installed
        USING HINT = 'Upgrade mip-failover.';
END IF;

IF installed IS NULL THEN
