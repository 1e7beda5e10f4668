-- When the entry, or a part of it, is next due to go. NULL is never.
ALTER TABLE entries ADD COLUMN expires INTEGER;
CREATE INDEX entries_by_expiry ON entries (expires) WHERE expires IS NOT NULL;

-- What version 1 kept is due at once, so that the first upkeep works out its real time.
UPDATE entries SET expires = 0 WHERE name GLOB 'approvals/*' OR name GLOB 'remembered/*';
UPDATE entries SET expires = 0, json = '{"updates":' || json || '}' WHERE name GLOB 'held/*';

ALTER TABLE records ADD COLUMN namespace TEXT NOT NULL DEFAULT '';
CREATE INDEX records_by_namespace ON records (namespace, time);
