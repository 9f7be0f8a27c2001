CREATE TABLE {schema}.retrygen_format AS SELECT 1 AS version;

CREATE TABLE {schema}.retrygen_call (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name     text NOT NULL,
    data     bytea,
    due      timestamptz,
    revision bigint NOT NULL DEFAULT 0,
    job      bigint NOT NULL UNIQUE
);
