package boltqueue_test

import (
	"context"
	"flag"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

var pending = flag.Int("pending", 1_000_000, "how many calls BenchmarkMillionPending queues, ten to a key")

// A backlog is a queue with a rule "user" that has a key, and a rule "all" that has none.
type backlog struct {
	*durable.Runner
	handler *durable.Handler[queuetest.MailerSendArgs, int]
	limiter *freq.Limiter
	sent    atomic.Int64
	takes   atomic.Int64
}

type countingEngine struct {
	durable.Engine
	takes *atomic.Int64
}

func (e countingEngine) Take(ctx context.Context, name string, lane durable.Lane) (durable.Entry, time.Time, error) {
	e.takes.Add(1)
	return e.Engine.Take(ctx, name, lane)
}

// waitForTakes returns once the runner has looked at a lane n times.
func (q *backlog) waitForTakes(b *testing.B, n int) {
	require.Eventually(b, func() bool { return q.takes.Load() >= int64(n) }, 10*time.Minute, time.Millisecond)
}

func newBacklog(b *testing.B, engine durable.Engine, user, all freq.Rule) *backlog {
	q := &backlog{limiter: freq.New()}
	q.Runner = durable.New(countingEngine{engine, &q.takes})
	user.Name, all.Name = "user", "all"
	builder := wrap.NewBuilder("mail.Client", q, []wrap.Option{wrap.WithLimiter(q.limiter)})
	method, err := wrap.Finish(builder, wrap.Define(builder, wrap.Spec[int]{Name: "Send", Rules: []freq.Rule{user, all}, Queued: func(*retry.Policy) {}}))
	require.NoError(b, err)
	q.handler = durable.NewHandler("mail.send", method, func(context.Context, queuetest.MailerSendArgs) (int, error) {
		q.sent.Add(1)
		return 0, nil
	}, nil)
	require.NoError(b, q.Register(q.handler))
	return q
}

// timeUntilSent returns how long it takes from change until n calls have been sent in all.
func (q *backlog) timeUntilSent(b *testing.B, n int, change func() error) time.Duration {
	start := time.Now()
	require.NoError(b, change())
	require.Eventually(b, func() bool { return q.sent.Load() >= int64(n) }, 10*time.Minute, time.Millisecond)
	return time.Since(start)
}

func heapMB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapInuse) / 1e6
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// BenchmarkMillionPending works on one queue of a million calls over 100,000 keys, which takes
// a minute or so to make. Use -benchtime=1x.
func BenchmarkMillionPending(b *testing.B) {
	path, keys := tempPath(b), *pending/10
	ample := freq.Rule{Limit: 1_000_000, Period: time.Second}
	engine := open(b, path)
	q := newBacklog(b, engine, ample, ample)
	var calls atomic.Int64
	share(b, *pending, 1024, func() error {
		key := freq.Key("user" + strconv.FormatInt(calls.Add(1)%int64(keys), 10))
		_, err := q.handler.Enqueue(b.Context(), queuetest.MailerSendArgs{To: payload}, key)
		return err
	})

	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, engine.Close())
			var err error
			engine, err = boltqueue.Open(path)
			require.NoError(b, err)
		}
	})
	defer engine.Close()

	// The limiters of earlier parts keep their keys for an hour, and are left out.
	idle := heapMB()
	measureHeap := func(b *testing.B) (report func()) {
		others := heapMB() - idle
		return func() { b.ReportMetric(heapMB()-others, "heap-MB") }
	}

	b.Run("counts", func(b *testing.B) {
		runner := durable.New(engine)
		for b.Loop() {
			counts, err := runner.Counts(b.Context())
			require.NoError(b, err)
			require.Equal(b, *pending, counts[0].Calls[durable.Pending])
		}
	})

	// Each key sends one call, and then waits for an hour unless its rate is raised.
	for i, kind := range []string{"limit", "quota"} {
		b.Run("every key refused/"+kind, func(b *testing.B) {
			reportHeap := measureHeap(b)
			q := newBacklog(b, engine, freq.Rule{Limit: 1, Period: time.Hour, Quota: kind == "quota"}, ample)
			queuetest.Background(b, q.Run)
			q.timeUntilSent(b, keys-i, func() error { return nil }) // the key that was raised before may have no calls left
			q.waitForTakes(b, 2*keys)
			time.Sleep(2 * time.Second) // polls count as takes too
			reportHeap()
			sent, raised := int(q.sent.Load()), freq.Rate{Limit: 100, Period: time.Second}
			took := q.timeUntilSent(b, sent+5, func() error { return q.limiter.SetRate(b.Context(), "user", raised, "user"+strconv.Itoa(i)) })
			b.ReportMetric(milliseconds(took), "ms/raise-one-key")
			took = q.timeUntilSent(b, sent+100, func() error { return q.limiter.SetRate(b.Context(), "user", raised) })
			b.ReportMetric(milliseconds(took), "ms/raise-all-keys")
		})
	}

	const rate, seconds = 500, 10
	for name, rule := range map[string]freq.Rule{
		"limit":  {Limit: rate, Period: time.Second},
		"smooth": {Limit: rate, Period: time.Second, Smooth: true},
		"quota":  {Limit: rate, Period: time.Second, Quota: true},
	} {
		b.Run("one rule for all keys/"+name, func(b *testing.B) {
			reportHeap := measureHeap(b)
			q := newBacklog(b, engine, ample, rule)
			queuetest.Background(b, q.Run)
			time.Sleep(1500 * time.Millisecond) // past any first burst, and to the middle of a window
			before := q.sent.Load()
			time.Sleep(seconds * time.Second)
			b.ReportMetric(100*float64(q.sent.Load()-before)/(rate*seconds), "%-of-rule")
			reportHeap()
		})
	}
}
