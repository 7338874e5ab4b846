CREATE INDEX CONCURRENTLY ticket_due ON ticket (due);
