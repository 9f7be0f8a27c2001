//go:build unix

package riverqueue_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/contrib/riverqueue"
	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

const migrateVariable = "RETRYGEN_MIGRATE_DATABASE"

func migrate(database string) error {
	pool, err := pgxpool.New(context.Background(), database)
	if err != nil {
		return err
	}
	defer pool.Close()
	return riverqueue.Migrate(context.Background(), pool)
}

func migrateAtOnce(t *testing.T, database string) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { assert.NoError(t, migrate(database)) })
	}
	wg.Wait()
}

func TestMigrate(t *testing.T) {
	t.Parallel()
	database := newDatabase(t) + " pool_max_conns=1"
	pool := connect(t, database)
	_, err := riverqueue.Open(t.Context(), pool)
	assert.ErrorContains(t, err, "riverqueue.Migrate")
	_, err = riverqueue.Open(t.Context(), pool, riverqueue.WithRescueAfter(0))
	assert.ErrorContains(t, err, "WithRescueAfter")
	assert.ErrorContains(t, riverqueue.Migrate(t.Context(), pool, riverqueue.WithSchema("a$$b")), "Schema name")

	migrateAtOnce(t, database)
	add(t, open(t, pool, riverqueue.WithSchema("Other")), 1)
	entries, err := open(t, pool).List(t.Context(), 0, 1)
	require.NoError(t, err)
	assert.Empty(t, entries)

	execute(t, pool, `UPDATE retrygen.retrygen_format SET version = version + 1`)
	_, err = riverqueue.Open(t.Context(), pool)
	assert.ErrorIs(t, err, riverqueue.ErrNewer)
	assert.ErrorIs(t, riverqueue.Migrate(t.Context(), pool), riverqueue.ErrNewer)

	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	assert.ErrorContains(t, riverqueue.Migrate(t.Context(), pool, riverqueue.WithSchema("public")), "another River client")
}

func TestMigrateBehindPgBouncer(t *testing.T) {
	t.Parallel()
	database := newDatabase(t)
	migrateAtOnce(t, behindPgBouncer(t, database))
	await(t, connect(t, database), `SELECT count(*) = 0 FROM pg_locks
		WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`)

	upgraded := behindPgBouncer(t, firstRelease(t))
	migrateAtOnce(t, upgraded)
	checkFirstReleaseRuns(t, open(t, connect(t, upgraded)))
}

func TestMigrateInASchemaThatADBAMade(t *testing.T) {
	t.Parallel()
	database := newDatabase(t)
	role := fmt.Sprint("app", server.databases.Add(1)) // roles belong to the whole server
	execute(t, connect(t, database), fmt.Sprintf(`
		CREATE ROLE %s LOGIN;
		CREATE SCHEMA retrygen;
		GRANT USAGE, CREATE ON SCHEMA retrygen TO %[1]s`, role))
	pool := connect(t, database+" user="+role)
	add(t, open(t, pool), 1)
	assert.ErrorContains(t, riverqueue.Migrate(t.Context(), pool, riverqueue.WithSchema("missing")), "permission denied")
}

// firstRelease returns a database with the tables that the first release left when a worker
// died. The dump is never written again: every later release has to run it as it is.
func firstRelease(t *testing.T) string {
	file, err := os.Open("testdata/v1.sql.gz")
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	dump, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	database := newDatabase(t)
	execute(t, connect(t, database), string(dump))
	return database
}

func checkFirstReleaseRuns(t *testing.T, engine durable.Engine) {
	type ending struct {
		to       string
		result   string
		attempts int
		canceled bool
	}
	endings := make(chan ending, 16)
	client, err := queuetest.NewMailerWrapper(queuetest.MailerFunc(func(context.Context, string, int) (queuetest.Receipt, error) {
		return queuetest.Receipt{To: "sent"}, nil
	}), wrap.WithoutLimits())
	require.NoError(t, err)
	runner := durable.New(engine)
	_, err = queuetest.NewMailerQueue(client, runner, queuetest.MailerCallbacks{
		Send: func(_ context.Context, call durable.Call[queuetest.MailerSendArgs], res retry.Result[queuetest.Receipt]) error {
			assert.Equal(t, 7, call.Args.Failures)
			assert.Equal(t, "key of "+call.Args.To, call.Key)
			endings <- ending{call.Args.To, res.Value.To, res.Attempts, res.Err != nil}
			return nil
		},
	})
	require.NoError(t, err)

	counts, err := runner.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []durable.Count{{Name: "mail.send", Calls: map[durable.Status]int{
		durable.Pending: 3, durable.Canceled: 1, durable.Failed: 1, durable.SetAside: 1,
	}}}, counts)
	const waiting, failed, setAside = 1, 2, 3
	call, err := runner.Get(t.Context(), waiting)
	require.NoError(t, err)
	assert.Equal(t, int64(1798911320933266), call.Due.UnixMicro(), "the wait that the server asked for")
	require.NoError(t, runner.RunNow(t.Context(), waiting))
	require.NoError(t, runner.Rerun(t.Context(), failed))
	require.NoError(t, runner.Rerun(t.Context(), setAside))

	// The other calls were due when the dump was made, which a machine's clock may be behind.
	for id := durable.ID(4); id <= 6; id++ {
		entries, err := engine.List(t.Context(), id, 1)
		require.NoError(t, err)
		entries[0].Due = entries[0].Due.AddDate(-10, 0, 0)
		require.NoError(t, engine.Update(t.Context(), entries[0]))
	}
	queuetest.Background(t, runner.Run)
	want := []ending{
		{"waiting", "sent", 2, false}, {"failed", "sent", 1, false}, {"set aside", "stored", 1, false},
		{"crashed", "sent", 1, false}, {"new", "sent", 1, false}, {"canceled", "", 0, true},
	}
	var got []ending
	for range want {
		got = append(got, queuetest.Receive(t, endings))
	}
	assert.ElementsMatch(t, want, got)
}

func TestTablesOfTheFirstReleaseStillRun(t *testing.T) {
	t.Parallel()
	pool := connect(t, firstRelease(t))
	_, err := riverqueue.Open(t.Context(), pool)
	assert.ErrorContains(t, err, "call riverqueue.Migrate")
	engine := open(t, pool)
	await(t, pool, `SELECT count(*) = 0 FROM retrygen.river_job WHERE state <> 'running'`)
	checkFirstReleaseRuns(t, engine)
	assert.EqualValues(t, 7, add(t, engine, 1), "IDs carry on")
}

func TestMigrationSurvivesAKillHalfWay(t *testing.T) {
	t.Parallel()
	database := firstRelease(t)
	pool := connect(t, database)
	// The trigger holds the migration up in its second batch, for as long as the test has the lock.
	execute(t, pool, `
		INSERT INTO retrygen.retrygen_call (name, data, due, job)
		SELECT 'copy', data, due, -n FROM retrygen.retrygen_call, generate_series(1, 2500) AS n WHERE id = 5;
		CREATE FUNCTION hold_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
		CREATE TRIGGER hold_up BEFORE UPDATE ON retrygen.retrygen_call FOR EACH ROW WHEN (OLD.id = 1500) EXECUTE FUNCTION hold_up()`)
	digest := func(columns string) (sum string) {
		require.NoError(t, pool.QueryRow(t.Context(),
			`SELECT md5(string_agg((`+columns+`)::text, '' ORDER BY id)) FROM retrygen.retrygen_call`).Scan(&sum))
		return sum
	}
	const everything, kept = "id, name, data, due, revision, job", "id, name, data"
	before, keptBefore := digest(everything), digest(kept)
	lock, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer lock.Rollback(t.Context()) //nolint:errcheck // only if the test fails
	_, err = lock.Exec(t.Context(), `SELECT pg_advisory_xact_lock(1)`)
	require.NoError(t, err)

	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), migrateVariable+"="+database)
	require.NoError(t, cmd.Start())
	await(t, pool, `SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
	require.NoError(t, cmd.Process.Kill())
	assert.ErrorContains(t, cmd.Wait(), "killed")
	require.NoError(t, lock.Commit(t.Context()))
	assert.Equal(t, before, digest(everything))

	engine := open(t, pool)
	assert.Equal(t, keptBefore, digest(kept))
	counts, err := engine.Counts(t.Context())
	require.NoError(t, err)
	assert.Contains(t, counts, durable.Count{Name: "copy", Calls: map[durable.Status]int{durable.Pending: 2500}})
	execute(t, pool, `DELETE FROM retrygen.retrygen_call WHERE name = 'copy'`)
	checkFirstReleaseRuns(t, engine)
}
