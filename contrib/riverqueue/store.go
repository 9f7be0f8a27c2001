package riverqueue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/retrygen/retrygen/runtime/durable"
)

// Add implements [durable.Engine].
func (e *Engine) Add(ctx context.Context, entry durable.Entry) (durable.ID, error) {
	var id durable.ID
	err := e.pool.QueryRow(ctx, e.sql(`
		INSERT INTO {schema}.retrygen_call (name, lane, status, data, due) VALUES ($1, $2, $3, $4, $5) RETURNING id`),
		entry.Name, entry.Lane, entry.Status, entry.Data, zeronull.Timestamptz(entry.Due)).Scan(&id)
	return id, explain(err)
}

// Update implements [durable.Engine].
func (e *Engine) Update(ctx context.Context, entry durable.Entry) error {
	return e.changeOne(ctx, `
		UPDATE {schema}.retrygen_call
		SET lane = $3, status = $4, data = $5, due = $6, revision = revision + 1, written_by = DEFAULT
		WHERE id = $1 AND revision = $2`,
		entry.ID, entry.Revision, entry.Lane, entry.Status, entry.Data, zeronull.Timestamptz(entry.Due))
}

// Delete implements [durable.Engine].
func (e *Engine) Delete(ctx context.Context, entry durable.Entry) error {
	return e.changeOne(ctx, `DELETE FROM {schema}.retrygen_call WHERE id = $1 AND revision = $2`, entry.ID, entry.Revision)
}

func (e *Engine) changeOne(ctx context.Context, sql string, args ...any) error {
	tag, err := e.pool.Exec(ctx, e.sql(sql), args...)
	if err == nil && tag.RowsAffected() == 0 {
		return durable.ErrConflict
	}
	return explain(err)
}

// List implements [durable.Engine].
func (e *Engine) List(ctx context.Context, from durable.ID, limit int) ([]durable.Entry, error) {
	return e.entries(ctx, `WHERE id >= $1 ORDER BY id LIMIT $2`, from, limit)
}

// Peek implements [durable.Engine].
func (e *Engine) Peek(ctx context.Context, name string, lane durable.Lane, limit int) ([]durable.Entry, error) {
	return e.entries(ctx, `WHERE name = $1 AND lane = $2 ORDER BY due, id LIMIT $3`, name, lane, limit)
}

func (e *Engine) entries(ctx context.Context, clauses string, args ...any) ([]durable.Entry, error) {
	// Here and elsewhere, the rows also report the error of a query that failed.
	rows, _ := e.pool.Query(ctx, e.sql(`SELECT `+columns+` FROM {schema}.retrygen_call `+clauses), args...)
	entries, err := pgx.CollectRows(rows, scanEntry)
	return entries, explain(err)
}

const columns = `id, name, lane, status, data, due, revision`

func scanEntry(row pgx.CollectableRow) (durable.Entry, error) { return scanEntryAnd(row) }

// scanEntryAnd also scans the columns that follow an entry's.
func scanEntryAnd(row pgx.CollectableRow, more ...any) (durable.Entry, error) {
	var entry durable.Entry
	var due zeronull.Timestamptz
	err := row.Scan(append([]any{&entry.ID, &entry.Name, &entry.Lane, &entry.Status, &entry.Data, &due, &entry.Revision}, more...)...)
	entry.Due = time.Time(due)
	return entry, err
}

// Counts implements [durable.Engine]. It adds up the counters that the table's triggers keep.
func (e *Engine) Counts(ctx context.Context) ([]durable.Count, error) {
	rows, _ := e.pool.Query(ctx, e.sql(`
		WITH sums AS (
			SELECT name, status, sum(calls) AS calls FROM {schema}.retrygen_count GROUP BY name, status HAVING sum(calls) <> 0
		)
		SELECT name, coalesce(paused, false), coalesce(calls, '{}')
		FROM (SELECT name, jsonb_object_agg(status, calls) AS calls FROM sums GROUP BY name) AS counted
		FULL JOIN (SELECT name, paused FROM {schema}.retrygen_pause WHERE paused) AS stopped USING (name)`))
	counts, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (c durable.Count, err error) {
		err = row.Scan(&c.Name, &c.Paused, &c.Calls)
		return c, err
	})
	return counts, explain(err)
}

// SetPaused implements [durable.Engine].
func (e *Engine) SetPaused(ctx context.Context, name string, paused bool) error {
	_, err := e.pool.Exec(ctx, e.sql(`
		INSERT INTO {schema}.retrygen_pause AS old (name, paused) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET paused = excluded.paused, changes = old.changes + 1`), name, paused)
	return explain(err)
}
