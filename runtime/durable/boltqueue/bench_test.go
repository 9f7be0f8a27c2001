package boltqueue_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

var payload = strings.Repeat("x", 200)

// newQueue returns a generated queue whose calls succeed at once and are then passed to done.
func newQueue(tb testing.TB, engine durable.Engine, done func(durable.ID)) (*queuetest.MailerQueue, *durable.Runner) {
	mailer := queuetest.MailerFunc(func(context.Context, string, int) (queuetest.Receipt, error) {
		return queuetest.Receipt{To: "ada"}, nil
	})
	client, err := queuetest.NewMailerWrapper(mailer, wrap.WithoutLimits())
	require.NoError(tb, err)
	runner := durable.New(engine)
	queue, err := queuetest.NewMailerQueue(client, runner, queuetest.MailerCallbacks{
		Send: func(_ context.Context, call durable.Call[queuetest.MailerSendArgs], res retry.Result[queuetest.Receipt]) error {
			done(call.ID)
			return res.Err
		},
	})
	require.NoError(tb, err)
	return queue, runner
}

// share makes n calls of fn from so many goroutines.
func share(tb testing.TB, n, callers int, fn func() error) {
	var started atomic.Int64
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for started.Add(1) <= int64(n) {
				if err := fn(); err != nil {
					tb.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func enqueue(b *testing.B, engine durable.Engine, n, callers int) {
	queue, _ := newQueue(b, engine, nil)
	share(b, n, callers, func() error {
		_, err := queue.Send(b.Context(), payload, 0)
		return err
	})
}

func BenchmarkEnqueue(b *testing.B) {
	for _, callers := range []int{1, 64} {
		b.Run(fmt.Sprintf("callers=%d/impl=retrygen", callers), func(b *testing.B) {
			engine := open(b, tempPath(b))
			b.ResetTimer()
			enqueue(b, engine, b.N, callers)
			b.StopTimer()
			last, err := engine.List(b.Context(), durable.ID(b.N), 2)
			require.NoError(b, err)
			require.Len(b, last, 1)
		})

		// One synced transaction for each call, which appends its arguments to a bucket.
		b.Run(fmt.Sprintf("callers=%d/impl=bbolt", callers), func(b *testing.B) {
			db, err := bolt.Open(tempPath(b), 0o600, nil)
			require.NoError(b, err)
			defer db.Close()
			var last uint64
			b.ResetTimer()
			share(b, b.N, callers, func() error {
				args, err := json.Marshal(queuetest.MailerSendArgs{To: payload})
				if err != nil {
					return err
				}
				return db.Update(func(tx *bolt.Tx) error {
					calls, err := tx.CreateBucketIfNotExists([]byte("calls"))
					if err != nil {
						return err
					}
					if last, err = calls.NextSequence(); err != nil {
						return err
					}
					return calls.Put(binary.BigEndian.AppendUint64(nil, last), args)
				})
			})
			b.StopTimer()
			require.EqualValues(b, b.N, last)
		})
	}
}

func BenchmarkDrain(b *testing.B) {
	for _, calls := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("calls=", calls), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				engine := open(b, tempPath(b))
				enqueue(b, engine, calls, 256)
				var left sync.WaitGroup
				left.Add(calls)
				_, runner := newQueue(b, engine, func(durable.ID) { left.Done() })
				b.StartTimer()

				stop := queuetest.Background(b, runner.Run)
				left.Wait()
				stop()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*calls), "ns/call")
		})
	}
}
