-- From version 1 of state.db to version 2.

ALTER TABLE audit ADD COLUMN folder TEXT;

-- Calls that their clients fetch later.
CREATE TABLE tasks (
    hash          TEXT PRIMARY KEY,  -- digest of the task's id
    client        TEXT NOT NULL,
    owner         TEXT NOT NULL,     -- digest of the client and its subject
    revision      INTEGER NOT NULL,
    open          INTEGER NOT NULL,  -- until it has ended
    expires_at_ms INTEGER NOT NULL,
    body          BLOB NOT NULL      -- JSON, encrypted with a key that comes from the id
) STRICT;
CREATE INDEX tasks_by_owner ON tasks (owner);
