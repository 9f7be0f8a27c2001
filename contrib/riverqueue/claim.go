package riverqueue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/retrygen/retrygen/runtime/durable"
)

// recheckAfter is when to come back to a lane in which a call was claimed already. Its
// process may die, or release the call and stop, and neither writes to the call's row.
const recheckAfter = time.Second

// lockedPause is when to come back to a lane whose due calls are all locked. Another worker's
// lock lasts a moment, but that of an operator's open transaction may last for hours.
const lockedPause = 100 * time.Millisecond

// unsynced lets a statement commit without waiting for the disk. A claim that a crash of the
// database loses had no attempt made under it, as the write before an attempt syncs it too.
const unsynced = `set_config('synchronous_commit', 'off', true)`

// unclaimed selects the calls of the lane $1, $2 that nobody has, unless its method is paused.
const unclaimed = `
	FROM {schema}.retrygen_call AS c
	WHERE name = $1 AND lane = $2 AND due IS NOT NULL
	AND (SELECT worker FROM {schema}.retrygen_claim WHERE call = c.id) IS NULL
	AND NOT EXISTS (SELECT FROM {schema}.retrygen_pause WHERE name = $1 AND paused)`

// Take implements [durable.Engine]. It costs one round trip.
func (e *Engine) Take(ctx context.Context, name string, lane durable.Lane) (entry durable.Entry, next time.Time, err error) {
	now := time.Now()
	var found, claimed bool
	var batch pgx.Batch // runs as one transaction
	batch.Queue(e.sql(`
		WITH first AS (SELECT `+columns+unclaimed+` AND due <= $3 ORDER BY due, id LIMIT 1 FOR UPDATE SKIP LOCKED),
		claimed AS (INSERT INTO {schema}.retrygen_claim (call, worker) SELECT id, $4 FROM first ON CONFLICT DO NOTHING RETURNING call)
		SELECT `+columns+`, EXISTS (SELECT FROM claimed) FROM first`),
		name, lane, now, e.worker,
	).Query(func(rows pgx.Rows) (err error) {
		if found = rows.Next(); found {
			entry, err = scanEntryAnd(rows, &claimed)
		}
		return err
	})
	var due zeronull.Timestamptz
	var claims int
	batch.Queue(e.sql(`
		SELECT (SELECT due `+unclaimed+` ORDER BY due, id LIMIT 1),
		(
			SELECT count(*) FROM {schema}.retrygen_claim
			WHERE (SELECT name = $1 AND lane = $2 FROM {schema}.retrygen_call WHERE id = call)
		), `+unsynced),
		name, lane,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&due, &claims, nil) })
	if err := e.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return durable.Entry{}, time.Time{}, explain(err) // a claim that was made all the same is not renewed
	}

	if claimed && e.hold(entry.ID) {
		claims--
	} else { // another worker was quicker, or one here still has the call, whose lapsed claim is now restored
		entry = durable.Entry{}
	}
	if next = time.Time(due); !found && !next.IsZero() && !next.After(now) {
		next = now.Add(lockedPause)
	}
	if recheck := now.Add(recheckAfter); claims > 0 && (next.IsZero() || next.After(recheck)) {
		next = recheck
	}
	return entry, next, nil
}

// hold notes that this process has a call, and reports whether that is news.
func (e *Engine) hold(id durable.ID) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, had := e.held[id]
	e.held[id] = struct{}{}
	return !had
}

// Release implements [durable.Engine].
func (e *Engine) Release(ctx context.Context, id durable.ID) error {
	e.mu.Lock()
	delete(e.held, id)
	e.mu.Unlock()
	_, err := e.pool.Exec(ctx, e.sql(`DELETE FROM {schema}.retrygen_claim WHERE call = $1 AND worker = $2 RETURNING `+unsynced), id, e.worker)
	return explain(err)
}

// renewClaims shows the rescuer that this process is still at work on the calls that it holds.
func (e *Engine) renewClaims(ctx context.Context) error {
	var ids []int64
	e.mu.Lock()
	for id := range e.held {
		ids = append(ids, int64(id))
	}
	e.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, e.queryTimeout())
	defer cancel()
	_, err := e.pool.Exec(ctx, e.sql(`UPDATE {schema}.retrygen_claim SET renewed = now() WHERE call = ANY($1) AND worker = $2`), ids, e.worker)
	return err
}
