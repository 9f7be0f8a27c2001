-- This runs once the calls of format 1 have been given a lane and a status.

ALTER TABLE {schema}.retrygen_call
    ALTER lane SET NOT NULL,
    ALTER status SET NOT NULL,
    ALTER written_by SET DEFAULT pg_current_xact_id()::text::bigint;
CREATE INDEX ON {schema}.retrygen_call (name, lane, due, id);
CREATE INDEX ON {schema}.retrygen_call (written_by);

CREATE TABLE {schema}.retrygen_claim (
    call    bigint PRIMARY KEY,
    worker  bigint NOT NULL,
    renewed timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE {schema}.retrygen_pause (
    name    text PRIMARY KEY,
    paused  boolean NOT NULL,
    changes bigint NOT NULL DEFAULT 1
);

-- A count is the sum of up to 16 shards, so that writers seldom wait for each other's commits.
CREATE TABLE {schema}.retrygen_count (
    name   text,
    status text,
    shard  integer,
    calls  bigint NOT NULL,
    PRIMARY KEY (name, status, shard)
);
INSERT INTO {schema}.retrygen_count SELECT name, status, 0, count(*) FROM {schema}.retrygen_call GROUP BY name, status;

CREATE FUNCTION {schema}.retrygen_recount() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    changes {schema}.retrygen_count[];
BEGIN
    IF TG_OP <> 'DELETE' THEN
        changes := ARRAY(SELECT (name, status, 0, count(*))::{schema}.retrygen_count FROM added GROUP BY name, status);
    END IF;
    IF TG_OP <> 'INSERT' THEN
        changes := changes || ARRAY(SELECT (name, status, 0, -count(*))::{schema}.retrygen_count FROM removed GROUP BY name, status);
    END IF;
    -- Every writer locks the counters in the same order, so none can deadlock.
    INSERT INTO {schema}.retrygen_count AS counter
    SELECT name, status, pg_backend_pid() % 16, sum(calls) FROM unnest(changes)
    GROUP BY name, status HAVING sum(calls) <> 0 ORDER BY name, status
    ON CONFLICT (name, status, shard) DO UPDATE SET calls = counter.calls + excluded.calls;
    RETURN NULL;
END $$;
CREATE TRIGGER count_inserts AFTER INSERT ON {schema}.retrygen_call
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION {schema}.retrygen_recount();
CREATE TRIGGER count_updates AFTER UPDATE ON {schema}.retrygen_call
    REFERENCING NEW TABLE AS added OLD TABLE AS removed EXECUTE FUNCTION {schema}.retrygen_recount();
CREATE TRIGGER count_deletes AFTER DELETE ON {schema}.retrygen_call
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION {schema}.retrygen_recount();

UPDATE {schema}.retrygen_format SET version = 2;
