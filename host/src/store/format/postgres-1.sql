CREATE TABLE callward_meta (version bigint NOT NULL, secret bytea NOT NULL);

-- Names that come from agents may be long or hold a NUL, so they are bytea, and are found by a digest.
CREATE TABLE callward_entries (
    id bytea PRIMARY KEY,
    owner_id bytea NOT NULL,
    owner bytea NOT NULL,
    name text COLLATE "C" NOT NULL,
    json text NOT NULL
);
CREATE INDEX callward_entries_by_owner ON callward_entries (owner_id);
CREATE INDEX callward_entries_by_name ON callward_entries (name);

-- Times are milliseconds since 1970. `lock` is the key of the session's advisory lock.
CREATE TABLE callward_sessions (owner_id bytea PRIMARY KEY, lock bigint NOT NULL, last_used bigint NOT NULL);

CREATE TABLE callward_records (
    sequence bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text NOT NULL,
    time bigint NOT NULL,
    session bytea NOT NULL,
    server bytea NOT NULL,
    tool bytea NOT NULL,
    result text,
    cause text,
    json text NOT NULL
);
CREATE INDEX callward_records_by_session ON callward_records (session, sequence);
CREATE INDEX callward_records_by_time ON callward_records (time);
