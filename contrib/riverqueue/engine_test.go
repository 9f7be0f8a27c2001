//go:build unix

package riverqueue_test

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/contrib/riverqueue"
	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
)

var quiet = riverqueue.WithLogger(slog.New(slog.DiscardHandler))

func open(t testing.TB, pool *pgxpool.Pool, opts ...riverqueue.Option) *riverqueue.Engine {
	require.NoError(t, riverqueue.Migrate(t.Context(), pool, opts...))
	engine, err := riverqueue.Open(t.Context(), pool, opts...)
	require.NoError(t, err)
	return engine
}

// add stores a due call of the method "a".
func add(t *testing.T, engine durable.Engine, lane durable.Lane) durable.ID {
	id, err := engine.Add(t.Context(), durable.Entry{Name: "a", Lane: lane, Status: durable.Pending, Due: time.Unix(1, 0)})
	require.NoError(t, err)
	return id
}

// take takes from lane 1.
func take(t *testing.T, engine durable.Engine) (durable.Entry, time.Time) {
	entry, next, err := engine.Take(t.Context(), "a", 1)
	require.NoError(t, err)
	return entry, next
}

// watch returns the lanes of the method "a" as they are woken.
func watch(t *testing.T, engine durable.Engine) <-chan durable.Lane {
	lanes := make(chan durable.Lane, 1000)
	queuetest.Background(t, func(ctx context.Context) error {
		return engine.Watch(ctx, []string{"a"}, func(_ string, lane durable.Lane, _ time.Time) { lanes <- lane })
	})
	return lanes
}

func awaitLane(t *testing.T, lanes <-chan durable.Lane, want durable.Lane) {
	t.Helper()
	for queuetest.Receive(t, lanes) != want { //nolint:revive // earlier lanes may be woken again
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	queuetest.Conformance(t, func(t *testing.T) durable.Engine { return open(t, connect(t, newDatabase(t))) })
}

func TestConformanceBehindPgBouncer(t *testing.T) {
	t.Parallel()
	queuetest.Conformance(t, func(t *testing.T) durable.Engine { return open(t, connect(t, behindPgBouncer(t, newDatabase(t)))) })
}

func TestProcessesNeverTakeTheSameCall(t *testing.T) {
	t.Parallel()
	const calls = 200
	database := newDatabase(t)
	var want []durable.ID
	first := open(t, connect(t, database))
	for range calls {
		want = append(want, add(t, first, 1))
	}
	var mu sync.Mutex
	var taken []durable.ID
	var wg sync.WaitGroup
	for range 4 {
		engine := open(t, connect(t, database))
		wg.Go(func() {
			for {
				entry, next, err := engine.Take(t.Context(), "a", 1)
				if !assert.NoError(t, err) || entry.ID == 0 && !next.Equal(time.Unix(1, 0)) {
					return
				}
				if entry.ID != 0 {
					mu.Lock()
					taken = append(taken, entry.ID)
					mu.Unlock()
					entry.Status = durable.Running
					assert.NoError(t, engine.Update(t.Context(), entry))
				}
			}
		})
	}
	wg.Wait()
	assert.ElementsMatch(t, want, taken)
	counts, err := first.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []durable.Count{{Name: "a", Calls: map[durable.Status]int{durable.Running: calls}}}, counts)
}

func TestOnlyTheCallOfADeadWorkerIsRescued(t *testing.T) {
	t.Parallel()
	pool, soon := connect(t, newDatabase(t)), riverqueue.WithRescueAfter(4*time.Second)
	live, dead, heir := open(t, pool, soon), open(t, pool, soon), open(t, pool, soon)
	add(t, live, 1)
	abandoned := add(t, live, 1)
	watch(t, live)
	take(t, live)
	stalled, _ := take(t, dead)

	entry, next := take(t, heir)
	for ; entry.ID == 0; entry, next = take(t, heir) {
		require.NotZero(t, next, "the lane must not be forgotten while others have its calls")
		time.Sleep(time.Until(next))
	}
	assert.Equal(t, abandoned, entry.ID, "the older claim was renewed")
	require.NoError(t, heir.Update(t.Context(), entry))

	assert.ErrorIs(t, dead.Delete(t.Context(), stalled), durable.ErrConflict)
	require.NoError(t, dead.Release(t.Context(), stalled.ID))
	entry, _ = take(t, live)
	assert.Zero(t, entry.ID, "a worker that had only stalled must not end its successor's claim")
}

func TestProcessWhoseClaimLapsedDoesNotRunItsCallTwice(t *testing.T) {
	t.Parallel()
	pool := connect(t, newDatabase(t))
	engine, other := open(t, pool), open(t, pool)
	add(t, engine, 1)
	take(t, engine)
	execute(t, pool, `DELETE FROM retrygen.retrygen_claim`) // as the rescue does after an outage

	entry, next := take(t, engine)
	assert.Zero(t, entry.ID)
	assert.NotZero(t, next)
	entry, _ = take(t, other)
	assert.Zero(t, entry.ID, "the claim is restored")
}

func TestWriteThatCommitsLateIsNoticed(t *testing.T) {
	t.Parallel()
	pool := connect(t, newDatabase(t))
	engine := open(t, pool)
	slow, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer slow.Rollback(t.Context()) //nolint:errcheck // only if the test fails
	_, err = slow.Exec(t.Context(), `INSERT INTO retrygen.retrygen_call (name, lane, status, due) VALUES ('a', 9, 'canceled', now())`)
	require.NoError(t, err)

	lanes := watch(t, engine)
	for lane := range durable.Lane(3) {
		add(t, engine, lane)
		awaitLane(t, lanes, lane)
	}
	require.NoError(t, slow.Commit(t.Context()))
	awaitLane(t, lanes, 9)
}

func TestALockedCallIsNotAskedForInALoop(t *testing.T) {
	t.Parallel()
	pool := connect(t, newDatabase(t))
	engine := open(t, pool)
	id := add(t, engine, 1)
	operator, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer operator.Rollback(t.Context()) //nolint:errcheck // only if the test fails
	_, err = operator.Exec(t.Context(), `SELECT FROM retrygen.retrygen_call FOR UPDATE`)
	require.NoError(t, err)

	asked := time.Now()
	entry, next := take(t, engine)
	assert.Zero(t, entry.ID)
	assert.True(t, next.After(asked), next)
	require.NoError(t, operator.Commit(t.Context()))
	entry, _ = take(t, engine)
	assert.Equal(t, id, entry.ID)
}

func TestPauseReachesOtherProcessesHoweverShort(t *testing.T) {
	t.Parallel()
	pool := connect(t, newDatabase(t))
	worker, operator := open(t, pool), open(t, pool)
	id := add(t, operator, 1)
	lanes := watch(t, worker)
	awaitLane(t, lanes, 1)

	require.NoError(t, operator.SetPaused(t.Context(), "a", true))
	entry, _ := take(t, worker)
	assert.Zero(t, entry.ID)
	require.NoError(t, operator.SetPaused(t.Context(), "a", false))
	awaitLane(t, lanes, 1)
	entry, _ = take(t, worker)
	assert.Equal(t, id, entry.ID)
}

func TestCarriesOnAfterLosingItsConnections(t *testing.T) {
	t.Parallel()
	database := newDatabase(t)
	engine := open(t, connect(t, database), quiet)
	add(t, engine, 1)
	lanes := watch(t, engine)
	awaitLane(t, lanes, 1)

	other := connect(t, database+" pool_max_conns=1")
	execute(t, other, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	add(t, open(t, other), 2)
	awaitLane(t, lanes, 2)
}

// A mutedConn drops what is written once it is muted, as the way to a server that has vanished does.
type mutedConn struct {
	net.Conn
	muted func() bool
}

func (c mutedConn) Write(b []byte) (int, error) {
	if c.muted() {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func TestCarriesOnAfterItsConnectionsFallSilent(t *testing.T) {
	t.Parallel()
	database := newDatabase(t)
	config, err := pgxpool.ParseConfig(database)
	require.NoError(t, err)
	var failovers atomic.Int64
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(t.Context(), func() { _ = conn.Close() }) // or closing the pool would wait for it
		before := failovers.Load()
		return mutedConn{conn, func() bool { return failovers.Load() > before }}, nil
	}
	config.MaxConns = 64 // pgx keeps the place of a silent connection for a while
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)

	other := open(t, connect(t, database))
	add(t, other, 1)
	lanes := watch(t, open(t, pool, quiet, riverqueue.WithRescueAfter(2*time.Second)))
	awaitLane(t, lanes, 1)
	failovers.Add(1)
	add(t, other, 2)
	awaitLane(t, lanes, 2)
}
