package status_test

import (
	"context"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/status"
	"github.com/retrygen/retrygen/runtime/wrap"
)

var succeed = upstream(func(context.Context, string) error { return nil })

// BenchmarkPage has a million pending calls over 100,000 keys, each of them live in the limiter.
func BenchmarkPage(b *testing.B) {
	const calls, keys = 1_000_000, 100_000
	engine, err := boltqueue.Open(filepath.Join(b.TempDir(), "calls.db"))
	require.NoError(b, err)
	defer engine.Close()
	limiter, runner, recorder := freq.New(), durable.New(engine), new(status.Recorder)
	client, err := NewMailerWrapper(succeed, wrap.WithLimiter(limiter), wrap.WithObserver(recorder.Observer()))
	require.NoError(b, err)
	queue, err := NewMailerQueue(client, runner, MailerCallbacks{})
	require.NoError(b, err)
	require.NoError(b, limiter.SetRate(b.Context(), "mail", freq.Rate{Limit: 10, Period: time.Hour}))

	var group errgroup.Group
	group.SetLimit(4096)
	for i := range calls {
		group.Go(func() error {
			_, err := queue.Send(b.Context(), strconv.Itoa(i/(calls/keys)), "hello")
			return err
		})
	}
	require.NoError(b, group.Wait())
	for key := range keys {
		require.NoError(b, client.Send(b.Context(), strconv.Itoa(key), "hello"))
	}
	page := status.Handler(status.WithLimiter(limiter), status.WithRunner(runner), status.WithObserved(recorder), status.WithActions())
	require.EqualValues(b, calls, row(b, page, "queues", queueName)["pending"])
	require.EqualValues(b, keys, row(b, page, "rules", "mail")["keys"])

	for name, target := range map[string]string{"HTML": "/", "JSON": "/?format=json"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				get(page, target)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
		})
	}
}

// BenchmarkRecorder is a successful call with a recorder.
func BenchmarkRecorder(b *testing.B) {
	client, err := NewMailerWrapper(succeed, wrap.WithObserver(new(status.Recorder).Observer()))
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_ = client.Ping(b.Context())
	}
}
