-- Version 1 of state.db. Times are milliseconds since 1970.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

CREATE TABLE tokens (
    role          TEXT NOT NULL,  -- client or operator
    name          TEXT NOT NULL,
    hash          BLOB NOT NULL,  -- SHA-256
    scopes        TEXT NOT NULL,  -- JSON array
    created_at_ms INTEGER NOT NULL,
    PRIMARY KEY (role, name)
) STRICT;

-- Browsers that are signed in to the console.
CREATE TABLE sessions (
    hash          BLOB PRIMARY KEY,  -- SHA-256
    issuer        BLOB NOT NULL,     -- SHA-256 of the operator's token, or of who signed in
    expires_at_ms INTEGER NOT NULL,
    person        TEXT               -- JSON, for a sign-in through the identity provider
) STRICT;

-- A row exists once the source's first list was seen, even if that was empty.
CREATE TABLE pins (
    source      TEXT PRIMARY KEY,
    definitions TEXT NOT NULL  -- JSON object, by tool name
) STRICT;

-- What each source last listed, so that a gateway lists at once when it starts.
CREATE TABLE lists (
    source      TEXT PRIMARY KEY,  -- or source/client, with a client's own credentials
    target      TEXT NOT NULL,  -- digest of what the source pointed at
    definitions TEXT NOT NULL   -- JSON object: tools, instructions, prompts and resources
) STRICT;

-- Every combination of these fields that the log has. A filter picks facets, and one index then
-- serves it, whichever fields it combines.
CREATE TABLE facets (
    id      INTEGER PRIMARY KEY,
    client  TEXT NOT NULL,
    tool    TEXT NOT NULL,
    kind    TEXT NOT NULL,
    outcome TEXT NOT NULL,
    status  TEXT NOT NULL,
    UNIQUE (client, tool, kind, outcome, status)
) STRICT;

CREATE TABLE audit (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    time_ms          INTEGER NOT NULL,
    facet            INTEGER NOT NULL,
    arguments        TEXT NOT NULL,  -- JSON
    arguments_digest TEXT,
    reasons          TEXT NOT NULL,  -- JSON array
    approval_id      TEXT,
    approved_by      TEXT,
    duration_ms      REAL,
    result_bytes     INTEGER,
    parent_id        INTEGER,
    subject          TEXT
) STRICT;
CREATE INDEX audit_by_time ON audit (time_ms);
CREATE INDEX audit_by_facet ON audit (facet, time_ms);
-- Subjects are no facet, since they would multiply the facets by the number of people.
CREATE INDEX audit_by_subject ON audit (subject, facet, time_ms) WHERE subject IS NOT NULL;

CREATE TABLE approvals (
    id            TEXT PRIMARY KEY,
    revision      INTEGER NOT NULL,
    fingerprint   TEXT NOT NULL,
    client        TEXT NOT NULL,
    state         TEXT NOT NULL,
    open          INTEGER NOT NULL,
    created_at_ms INTEGER NOT NULL,
    changed_at_ms INTEGER NOT NULL,
    expires_at_ms INTEGER NOT NULL,
    body          TEXT NOT NULL,  -- JSON, the whole approval
    subject       TEXT
) STRICT;
CREATE UNIQUE INDEX approvals_open ON approvals (fingerprint) WHERE open;
CREATE INDEX approvals_by_state ON approvals (state, client, subject);

-- Results of approved calls, until their callers have them.
CREATE TABLE replies (
    approval TEXT PRIMARY KEY,
    body     TEXT NOT NULL  -- JSON
) STRICT;

CREATE TABLE standing (
    id            TEXT PRIMARY KEY,
    scope         TEXT NOT NULL,
    client        TEXT NOT NULL,
    expires_at_ms INTEGER,
    body          TEXT NOT NULL  -- JSON, the whole standing approval
) STRICT;
CREATE INDEX standing_by_scope ON standing (scope);
