-- From version 2 of the schema `toolcrib` to version 3.
--
-- Each write is one statement, so that no lock waits for the network or for a node that has frozen.

-- A transaction that notifies takes a global lock to commit. Nodes announce their records afterwards.
DROP TRIGGER recorded ON audit;

-- Each node's last batch of records, which it takes back if it never heard that they were stored.
CREATE TABLE batches (
    node   bigint PRIMARY KEY,
    number bigint NOT NULL,
    ids    bigint[] NOT NULL,
    at     timestamptz NOT NULL
);

-- The rate limits' counters of all nodes together, for a node that has missed what the others told.
CREATE UNLOGGED TABLE counters (
    key     bigint PRIMARY KEY,
    used    double precision NOT NULL,
    calls   bigint NOT NULL,
    seconds bigint NOT NULL,
    at      timestamptz NOT NULL
);

CREATE FUNCTION used_now(counter counters) RETURNS double precision LANGUAGE sql
    RETURN greatest(0, counter.used
        - extract(epoch FROM clock_timestamp() - counter.at) * counter.calls / counter.seconds);

CREATE FUNCTION lock_key(name text) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN hashtextextended('toolcrib ' || name, 0) & x'0fffffffffffffff'::bigint;

-- Writers do not wait for each other, so ids can be committed out of order. Before it takes ids, a
-- writer shows the last one that was taken in the key of a shared lock, which blocks nobody.
CREATE FUNCTION last_id_taken() RETURNS bigint LANGUAGE sql
    RETURN (SELECT last_value - (NOT is_called)::int FROM audit_id_seq);

CREATE FUNCTION writer_mark() RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN x'7463000000000000'::bigint;

-- An id up to which no record can appear any more. It waits briefly for the writers that are under
-- way, so that it is usually past every record whose write has been confirmed.
CREATE FUNCTION settled_id() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    taken bigint := last_id_taken();
    deadline timestamptz := clock_timestamp() + interval '1s';
    settled bigint;
BEGIN
    LOOP
        SELECT least(taken, min(key - writer_mark())) INTO settled
        FROM pg_locks, LATERAL (SELECT classid::bigint << 32 | objid::bigint AS key) AS lock
        WHERE locktype = 'advisory' AND objsubid = 1 AND key >> 48 = writer_mark() >> 48
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
        IF settled = taken OR clock_timestamp() > deadline THEN
            RETURN settled;
        END IF;
        PERFORM pg_sleep(0.002);
    END LOOP;
END $$;

CREATE TYPE given_record AS (
    id bigint, time_ms bigint, client text, tool text, kind text, outcome text, status text,
    arguments text, arguments_digest text, reasons text, approval_id text, approved_by text,
    duration_ms double precision, result_bytes bigint, parent_id bigint, subject text, folder text
);

-- Inserts the records without an id, updates the others, and gives all their ids in order. Facets
-- and rows are locked in a fixed order, so that writers cannot deadlock.
CREATE FUNCTION put_records(records json) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    given given_record[] := ARRAY(SELECT json_populate_recordset(NULL::given_record, records));
    ids bigint[];
BEGIN
    PERFORM pg_advisory_xact_lock_shared(lock_key('facets'));
    PERFORM pg_advisory_xact_lock_shared(writer_mark() + last_id_taken());
    ids := ARRAY(SELECT coalesce(id, nextval('audit_id_seq')) FROM unnest(given));
    INSERT INTO facets (client, tool, kind, outcome, status)
        SELECT DISTINCT client, tool, kind, outcome, status FROM unnest(given) AS one
        WHERE NOT EXISTS (SELECT FROM facets WHERE (client, tool, kind, outcome, status)
            = (one.client, one.tool, one.kind, one.outcome, one.status))
        ORDER BY 1, 2, 3, 4, 5 ON CONFLICT DO NOTHING;
    -- One statement cannot write a row twice, so only each record's last version is kept.
    INSERT INTO audit
        SELECT DISTINCT ON (1) ids[ordinality], time_ms, facets.id, arguments, arguments_digest, reasons,
            approval_id, approved_by, duration_ms, result_bytes, parent_id, subject, this_node(), folder
        FROM unnest(given) WITH ORDINALITY JOIN facets USING (client, tool, kind, outcome, status)
        ORDER BY 1, ordinality DESC
    ON CONFLICT (id) DO UPDATE SET facet = excluded.facet, reasons = excluded.reasons,
        approval_id = excluded.approval_id, approved_by = excluded.approved_by,
        duration_ms = excluded.duration_ms, result_bytes = excluded.result_bytes;
    RETURN ids;
END $$;

-- `confirmed` is the number of the last batch that the node knows to be stored. It has retried or
-- refused the calls of any later one.
CREATE FUNCTION put_batch(batch bigint, confirmed bigint, records json) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    last batches;
    stored bigint[];
BEGIN
    PERFORM pg_advisory_xact_lock(lock_key('batches of ' || this_node()));
    SELECT * INTO last FROM batches WHERE node = this_node();
    IF last.number >= batch THEN
        RAISE 'a later batch has taken its place';
    ELSIF last.number > confirmed THEN
        DELETE FROM audit WHERE id = ANY(last.ids);
    END IF;
    stored := put_records(records);
    INSERT INTO batches VALUES (this_node(), batch, ARRAY(
        SELECT stored[ordinality] FROM json_populate_recordset(NULL::given_record, records)
        WITH ORDINALITY WHERE id IS NULL), now())
    ON CONFLICT (node) DO UPDATE SET number = batch, ids = excluded.ids, at = excluded.at;
    RETURN stored;
END $$;

-- Marks the running calls of nodes that are gone. A record whose approval is running belongs to the
-- node that runs that.
CREATE FUNCTION abandon_records() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    running bigint[] := ARRAY(SELECT id FROM facets WHERE status = 'running');
    ids bigint[] := ARRAY(SELECT id FROM audit WHERE facet = ANY(running)
        AND NOT EXISTS (SELECT FROM nodes WHERE nodes.id = audit.node)
        AND NOT EXISTS (SELECT FROM approvals WHERE approvals.id = approval_id AND state = 'running'));
BEGIN
    IF ids = '{}' THEN
        RETURN false;
    END IF;
    PERFORM pg_advisory_xact_lock_shared(lock_key('facets'));
    INSERT INTO facets (client, tool, kind, outcome, status)
        SELECT client, tool, kind, outcome, 'unknown' FROM facets
        WHERE id IN (SELECT facet FROM audit WHERE id = ANY(ids))
        ORDER BY 1, 2, 3, 4 ON CONFLICT DO NOTHING;
    -- A locked row is getting its real outcome.
    UPDATE audit SET facet = unknown.id FROM facets AS was JOIN facets AS unknown
        USING (client, tool, kind, outcome)
    WHERE was.id = facet AND unknown.status = 'unknown' AND audit.id IN
        (SELECT id FROM audit WHERE id = ANY(ids) AND facet = ANY(running) FOR UPDATE SKIP LOCKED);
    RETURN FOUND;
END $$;

-- Writers wait only while it makes sure that none is about to use one of the facets.
CREATE FUNCTION delete_facets(unused bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(lock_key('facets'));
    DELETE FROM facets WHERE id = ANY(unused)
        AND NOT EXISTS (SELECT FROM audit WHERE facet = facets.id OFFSET 0);
END $$;

-- `new.body` lacks its start, which has the id of the record. Gives that id, 0 if the call has an open
-- approval, or -1 if its caller has `max_pending` pending.
CREATE FUNCTION add_approval(approval json, records json, max_pending bigint, now_ms bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    new approvals := json_populate_record(NULL::approvals, approval);
    stored bigint;
BEGIN
    -- A fingerprint is one client's, so this lock covers both checks.
    PERFORM pg_advisory_xact_lock(lock_key('approvals of ' || new.client));
    IF EXISTS (SELECT FROM approvals WHERE open AND fingerprint = new.fingerprint) THEN
        RETURN 0;
    ELSIF (SELECT count(*) FROM approvals WHERE state = 'pending' AND client = new.client
           AND subject IS NOT DISTINCT FROM new.subject AND expires_at_ms > now_ms) >= max_pending THEN
        RETURN -1;
    END IF;
    stored := (put_records(records))[1];
    INSERT INTO approvals VALUES (new.id, new.revision, new.fingerprint, new.client, new.state, new.open,
        new.created_at_ms, new.created_at_ms, new.expires_at_ms, '{"record":{"id":' || stored || new.body,
        new.subject);
    RETURN stored;
END $$;

-- False unless the stored revision is the one before.
CREATE FUNCTION replace_approval(approval json, records json, reply text, standings json)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    new approvals := json_populate_record(NULL::approvals, approval);
    one standing;
BEGIN
    -- A running call stays with the node that started it, even if another node extends its expiry.
    UPDATE approvals SET revision = new.revision, state = new.state, open = new.open,
        changed_at_ms = new.changed_at_ms, expires_at_ms = new.expires_at_ms, body = new.body,
        node = CASE state WHEN 'running' THEN node ELSE this_node() END
    WHERE id = new.id AND revision = new.revision - 1;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM put_records(records);
    IF reply IS NOT NULL THEN
        INSERT INTO replies VALUES (new.id, reply)
        ON CONFLICT ON CONSTRAINT replies_pkey DO UPDATE SET body = reply;
    END IF;
    FOR one IN SELECT * FROM json_populate_recordset(NULL::standing, standings) LOOP
        PERFORM pg_advisory_xact_lock(lock_key('standing of ' || one.client));
        DELETE FROM standing WHERE scope = one.scope;
        INSERT INTO standing VALUES (one.id, one.scope, one.client, one.expires_at_ms, one.body);
    END LOOP;
    RETURN true;
END $$;

-- Makes room by deleting the oldest of its owner's that have ended. False if there is none.
CREATE FUNCTION add_task(new tasks, max_tasks bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(lock_key('tasks of ' || new.owner));
    DELETE FROM tasks WHERE owner = new.owner AND NOT open AND hash NOT IN (SELECT hash FROM tasks
        WHERE owner = new.owner ORDER BY open DESC, expires_at_ms DESC LIMIT max_tasks - 1);
    INSERT INTO tasks SELECT (new).* WHERE (SELECT count(*) FROM tasks WHERE owner = new.owner) < max_tasks;
    RETURN FOUND;
END $$;

-- Stores the pins of all `sources`, unless those of one are no longer the `expected`.
CREATE FUNCTION swap_pins(sources text[], expected text[], new text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(lock_key('pins'));
    IF EXISTS (SELECT FROM unnest(sources, expected) AS was (source, definitions)
               LEFT JOIN pins USING (source) WHERE was.definitions IS DISTINCT FROM pins.definitions) THEN
        RETURN false;
    END IF;
    INSERT INTO pins SELECT * FROM unnest(sources, new)
    ON CONFLICT (source) DO UPDATE SET definitions = excluded.definitions;
    RETURN true;
END $$;
