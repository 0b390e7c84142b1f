-- From version 1 of the schema `toolcrib` to version 2.

ALTER TABLE audit ADD COLUMN folder text;

CREATE TABLE tasks (
    hash          text PRIMARY KEY,
    client        text NOT NULL,
    owner         text NOT NULL,
    revision      bigint NOT NULL,
    open          boolean NOT NULL,
    expires_at_ms bigint NOT NULL,
    body          bytea NOT NULL
);
CREATE INDEX tasks_by_owner ON tasks (owner);
