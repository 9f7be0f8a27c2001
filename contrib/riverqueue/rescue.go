package riverqueue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

// rescue is the River job that ends the claims of processes that are dead or stalled.
type rescue struct{}

func (rescue) Kind() string { return "retrygen_rescue" }

// renewEvery is how often claims are renewed, and how often stale ones are looked for.
func (e *Engine) renewEvery() time.Duration { return e.rescueAfter / 4 }

// queryTimeout is when to give up on a connection that has fallen silent, as one does after a
// failover. It leaves time to renew the claims on another.
func (e *Engine) queryTimeout() time.Duration { return e.rescueAfter / 2 }

// newRescuer returns a River client that runs the rescue job. A new leader first schedules it
// one interval after its election, so after an outage of the database the workers have had
// time to renew their claims.
func (e *Engine) newRescuer() (*river.Client[pgx.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[rescue]) error {
		_, err := e.pool.Exec(ctx, e.sql(`DELETE FROM {schema}.retrygen_claim WHERE renewed < now() - make_interval(secs => $1)`),
			e.rescueAfter.Seconds())
		return err
	}))
	job := func() (river.JobArgs, *river.InsertOpts) { return rescue{}, &river.InsertOpts{MaxAttempts: 1} }
	return river.NewClient(riverpgxv5.New(e.pool), &river.Config{
		Schema:       e.schema,
		Logger:       e.logger,
		Workers:      workers,
		Queues:       map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1}},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(max(e.renewEvery(), time.Second)), job, nil)},
		PollOnly:     true, // LISTEN needs a session

		CompletedJobRetentionPeriod: time.Minute,
	})
}
