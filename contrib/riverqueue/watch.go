package riverqueue

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/retrygen/retrygen/runtime/durable"
)

// pollInterval is how late a process may hear of a call.
const pollInterval = 100 * time.Millisecond

// Watch implements [durable.Engine]. It also renews this process's claims, and takes part in
// rescuing those of others. Once started, it carries on through an outage of the database.
func (e *Engine) Watch(ctx context.Context, names []string, wake func(name string, lane durable.Lane, at time.Time)) error {
	rescuer, err := e.newRescuer()
	if err == nil {
		err = rescuer.Start(ctx)
	}
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return explain(err)
	}
	var wg sync.WaitGroup
	wg.Go(func() { e.repeat(ctx, e.renewEvery(), "renew the claims on calls", e.renewClaims) })
	w := watcher{Engine: e, names: names, wake: wake}
	e.repeat(ctx, pollInterval, "look for calls", w.poll)
	wg.Wait()
	<-rescuer.Stopped()
	return nil
}

// repeat calls fn until ctx ends, and logs the first failure of each run of failures.
func (e *Engine) repeat(ctx context.Context, interval time.Duration, task string, fn func(context.Context) error) {
	failing := false
	for tick := time.Tick(interval); ; {
		err := fn(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			e.logger.WarnContext(ctx, "riverqueue: cannot "+task+"; trying again", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// A watcher finds the calls that were written since its last poll. Each row names the
// transaction that wrote it, and a snapshot says which transactions had yet to commit. Unlike
// times or serial numbers, that misses no write however late it commits.
type watcher struct {
	*Engine
	names []string
	wake  func(name string, lane durable.Lane, at time.Time)
	last  *snapshot // nil at first and after an error, which may have been a failover
}

type snapshot struct {
	next         int64   // transactions from this one on had not committed
	open         []int64 // nor had these
	pauseChanges int64
}

func (w *watcher) poll(ctx context.Context) error {
	last := w.last
	w.last = nil
	brief, cancel := context.WithTimeout(ctx, w.queryTimeout())
	defer cancel()
	var now snapshot
	err := w.pool.QueryRow(brief, w.sql(`
		SELECT pg_snapshot_xmax(s)::text::bigint, ARRAY(SELECT pg_snapshot_xip(s)::text::bigint),
		(SELECT coalesce(sum(changes), 0) FROM {schema}.retrygen_pause WHERE name = ANY($1))
		FROM pg_current_snapshot() AS s`), w.names).Scan(&now.next, &now.open, &now.pauseChanges)
	switch {
	case err != nil:
	case last == nil, now.pauseChanges != last.pauseChanges, now.next < last.next:
		err = w.wakeWhere(ctx, `name = ANY($1)`, w.names) // this reads every call, which may take long
	case now.next != last.next, !slices.Equal(now.open, last.open):
		err = w.wakeWhere(brief, `written_by >= $1 AND written_by < $2 OR written_by = ANY($3)`, last.next, now.next, last.open)
	}
	if err == nil {
		w.last = &now
	}
	return err
}

// wakeWhere wakes the lanes of the calls that meet a condition.
func (w *watcher) wakeWhere(ctx context.Context, condition string, args ...any) error {
	rows, _ := w.pool.Query(ctx, w.sql(`
		SELECT name, lane, min(due) FROM {schema}.retrygen_call WHERE due IS NOT NULL AND (`+condition+`) GROUP BY name, lane`), args...)
	var name string
	var lane durable.Lane
	var due time.Time
	_, err := pgx.ForEachRow(rows, []any{&name, &lane, &due}, func() error {
		if slices.Contains(w.names, name) {
			w.wake(name, lane, due)
		}
		return nil
	})
	return err
}
