package boltqueue_test

import (
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"io"
	"log/slog"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

var newFixture = flag.String("new-fixture", "", "write a queue in today's format to this new .db.gz file")

// A fixture is never written again: every later release has to run it as it is.
var fixtures = []string{"testdata/v1.db.gz", "testdata/v2.db.gz"}

// runFixture runs the queue at path for a fake second, after prepare.
func runFixture(t *testing.T, path string, mailer queuetest.MailerFunc,
	sent func(context.Context, durable.Call[queuetest.MailerSendArgs], retry.Result[queuetest.Receipt]) error,
	prepare func(*queuetest.MailerQueue, *durable.Runner),
) {
	engine := open(t, path)
	client, err := queuetest.NewMailerWrapper(mailer, wrap.WithoutLimits())
	require.NoError(t, err)
	runner := durable.New(engine, durable.WithWorkers(1), durable.WithLogger(slog.New(slog.DiscardHandler)))
	queue, err := queuetest.NewMailerQueue(client, runner, queuetest.MailerCallbacks{Send: sent})
	require.NoError(t, err)
	prepare(queue, runner)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.NoError(t, runner.Run(ctx))
	require.NoError(t, engine.Close())
}

func writeFixture(t *testing.T, name string) {
	path := tempPath(t)
	runFixture(t, path, func(_ context.Context, to string, _ int) (queuetest.Receipt, error) {
		switch to {
		case "waiting":
			return queuetest.Receipt{}, retry.WithRetryAfter(io.ErrUnexpectedEOF, time.Hour)
		case "failed":
			return queuetest.Receipt{}, &retry.HTTPError{StatusCode: 502}
		}
		return queuetest.Receipt{To: "stored"}, nil
	}, func(_ context.Context, call durable.Call[queuetest.MailerSendArgs], _ retry.Result[queuetest.Receipt]) error {
		if call.Args.To == "set aside" {
			return errors.New("not now")
		}
		return nil
	}, func(queue *queuetest.MailerQueue, _ *durable.Runner) {
		for _, to := range []string{"waiting", "failed", "set aside"} {
			_, err := queue.Send(retry.WithIdempotencyKey(t.Context(), "key of "+to), to, 7)
			require.NoError(t, err)
		}
	})

	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	require.NoError(t, err)
	zipped := gzip.NewWriter(file)
	_, err = zipped.Write(read(t, path))
	require.NoError(t, errors.Join(err, zipped.Close(), file.Close()))
}

func unzip(t *testing.T, name string) (path string) {
	file, err := os.Open(name)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	data, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	path = tempPath(t)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestQueuesOfEarlierReleasesStillRun(t *testing.T) {
	if *newFixture != "" {
		synctest.Test(t, func(t *testing.T) { writeFixture(t, *newFixture) })
	}
	for _, name := range fixtures {
		synctest.Test(t, func(t *testing.T) {
			results := map[string]retry.Result[queuetest.Receipt]{}
			runFixture(t, unzip(t, name), func(context.Context, string, int) (queuetest.Receipt, error) {
				return queuetest.Receipt{To: "sent"}, nil
			}, func(_ context.Context, call durable.Call[queuetest.MailerSendArgs], res retry.Result[queuetest.Receipt]) error {
				assert.Equal(t, 7, call.Args.Failures)
				assert.Equal(t, "key of "+call.Args.To, call.Key)
				results[call.Args.To] = res
				return nil
			}, func(_ *queuetest.MailerQueue, runner *durable.Runner) {
				var calls []durable.Info
				for call, err := range runner.List(t.Context()) {
					require.NoError(t, err)
					calls = append(calls, call)
				}
				require.Len(t, calls, 3)
				assert.Equal(t, time.Hour, time.Until(calls[0].Due))
				assert.ErrorIs(t, calls[0].Err, io.ErrUnexpectedEOF)
				assert.Equal(t, durable.Failed, calls[1].Status)
				assert.ErrorIs(t, calls[1].Err, retry.ErrExhausted)
				assert.Equal(t, "its callback failed: not now", calls[2].Reason)

				require.NoError(t, runner.Rerun(t.Context(), calls[1].ID))
				require.NoError(t, runner.Rerun(t.Context(), calls[2].ID))
				time.Sleep(time.Hour)
			})
			assert.Equal(t, map[string]retry.Result[queuetest.Receipt]{
				"waiting":   {Value: queuetest.Receipt{To: "sent"}, Attempts: 2},
				"failed":    {Value: queuetest.Receipt{To: "sent"}, Attempts: 1},
				"set aside": {Value: queuetest.Receipt{To: "stored"}, Attempts: 1},
			}, results)
		})
	}
}
