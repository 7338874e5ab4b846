ALTER TABLE ticket ADD COLUMN due date;
CREATE FUNCTION is_late(due date) RETURNS boolean LANGUAGE sql STABLE RETURN due < current_date;
CREATE ROLE helpdesk_auditor;
GRANT EXECUTE ON FUNCTION is_late TO helpdesk_auditor;
