CREATE TABLE meta (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;

CREATE TABLE entries (owner TEXT NOT NULL, name TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (owner, name)) STRICT;
CREATE INDEX entries_by_name ON entries (name);

-- Times are milliseconds since 1970.
CREATE TABLE owners (owner TEXT PRIMARY KEY, last_used INTEGER NOT NULL) STRICT;

CREATE TABLE records (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    time INTEGER NOT NULL,
    session TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    result TEXT,
    cause TEXT,
    json TEXT NOT NULL
) STRICT;
CREATE INDEX records_by_session ON records (session);
