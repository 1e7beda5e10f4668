-- When the entry, or a part of it, is next due to go. NULL is never.
ALTER TABLE callward_entries ADD COLUMN expires bigint;
CREATE INDEX callward_entries_by_expiry ON callward_entries (expires) WHERE expires IS NOT NULL;

-- What version 1 kept is due at once, so that the first upkeep works out its real time.
UPDATE callward_entries SET expires = 0 WHERE name LIKE 'approvals/%' OR name LIKE 'remembered/%';
UPDATE callward_entries SET expires = 0, json = '{"updates":' || json || '}' WHERE name LIKE 'held/%';

ALTER TABLE callward_records ADD COLUMN namespace text NOT NULL DEFAULT '';
CREATE INDEX callward_records_by_namespace ON callward_records (namespace, time);
CREATE INDEX callward_records_by_id ON callward_records (id);
