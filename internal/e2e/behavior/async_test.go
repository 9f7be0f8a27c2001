package behavior

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

//retry:max=2 backoff=fixed(1s) async
type Background interface {
	Reader(ctx context.Context, body io.Reader) error
	Spread(ctx context.Context, args ...any) error
	Several(ctx context.Context) (n int, text string, err error)
	//freq:limit=3/1h key=id
	Lookup(ctx context.Context, id string) (string, error)
}

func (u *upstream) Lookup(ctx context.Context, id string) (string, error) {
	return "found " + id, u.attempt(ctx, id)
}

func TestAsyncReturnsAtOnceAndKeepsPolicyAndRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, ctx, start := must(NewBackgroundWrapper(failingFirst(2, errDial))), t.Context(), time.Now()
		future := client.LookupAsync(ctx, "a")
		assert.Zero(t, time.Since(start))
		var results []retry.Result[string]
		future.OnDone(func(res retry.Result[string]) { results = append(results, res) })

		assert.Equal(t, "found a", must(future.Wait(ctx)))
		assert.Equal(t, 2*time.Second, time.Since(start))
		synctest.Wait()
		assert.Equal(t, []retry.Result[string]{{Value: "found a", Attempts: 3}}, results)

		_, err := client.LookupAsync(ctx, "a").Wait(ctx)
		assert.ErrorIs(t, err, freq.ErrLimited)
		assert.Equal(t, "found b", must(client.LookupAsync(ctx, "b").Wait(ctx)))
	})
}

func TestAsyncSignatures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := failingFirst(1, errDial)
		client, ctx := must(NewBackgroundWrapper(up)), t.Context()
		assert.Equal(t, struct{}{}, must(client.SpreadAsync(ctx, "a", 1).Wait(ctx)))
		assert.Equal(t, struct{}{}, must(client.ReaderAsync(ctx, strings.NewReader("data")).Wait(ctx)))
		assert.Equal(t, []string{"2 [a 1]", "2 [a 1]", "data", "data"}, up.heard)

		several := must(client.SeveralAsync(ctx).Wait(ctx))
		assert.Equal(t, []any{2, errDial.Error()}, []any{several.N, several.Text})
	})
}

func TestAsyncPanicArrivesAsAnError(t *testing.T) {
	up := &upstream{answer: func(context.Context) error { panic("boom") }}
	_, err := must(NewBackgroundWrapper(up)).SpreadAsync(t.Context()).Wait(t.Context())
	var panicked *retry.PanicError
	require.ErrorAs(t, err, &panicked)
	assert.Equal(t, "boom", panicked.Value)
}

//retry:max=1 on=errBusy backoff=fixed(1ms)
type Outbox interface {
	//retry:durable=lookup-v1 max=3 cap=3s jitter=off
	//freq:limit=4/1h key=id
	Lookup(ctx context.Context, id string) (string, error)
}

func TestDurableWordsDescribeQueuedCallsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := must(boltqueue.Open(filepath.Join(t.TempDir(), "calls.db")))
		defer engine.Close()
		up, runner := failing(errBusy), durable.New(engine)
		client := must(NewOutboxWrapper(up))
		var outcome retry.Result[string]
		ctx, stop := context.WithCancel(t.Context())
		queue := must(NewOutboxQueue(client, runner, OutboxCallbacks{
			Lookup: func(_ context.Context, call durable.Call[OutboxLookupArgs], res retry.Result[string]) error {
				assert.Equal(t, "queued", call.Args.ID)
				outcome = res
				return nil
			},
		}))
		id := must(queue.Lookup(ctx, "queued"))
		assert.Equal(t, "lookup-v1", must(runner.Get(ctx, id)).Name)

		var running sync.WaitGroup
		running.Go(func() { assert.NoError(t, runner.Run(ctx)) })
		time.Sleep(time.Minute)
		stop()
		running.Wait()
		assert.Equal(t, "1s 2s 3s", up.waits())
		assert.ErrorIs(t, outcome.Err, retry.ErrExhausted)

		up.starts = nil
		_, err := client.Lookup(t.Context(), "queued")
		assert.ErrorIs(t, err, freq.ErrLimited, "queued and direct calls share an allowance")
		_, err = client.Lookup(t.Context(), "direct")
		assert.ErrorIs(t, err, retry.ErrExhausted)
		assert.Equal(t, "1ms", up.waits())
	})
}

//retry:on=5xx
//retry:when=503,423 max=2
//retry:when=501 max=0
//retry:when=401 before=Login key=tenant
//retry:durable max=4 jitter=off
//retry:for=Login off
type Mailer interface {
	Post(ctx context.Context, tenant string) error
	//retry:durable when=503,423 max=3 backoff=fixed(1m)
	Forward(ctx context.Context, tenant string) error
	Login(ctx context.Context) error
}

// mailer's logins take a second, so that calls which fail together can share one.
type mailer struct {
	*upstream
	logins atomic.Int64
}

func (m *mailer) Post(ctx context.Context, _ string) error    { return m.attempt(ctx) }
func (m *mailer) Forward(ctx context.Context, _ string) error { return m.attempt(ctx) }

func (m *mailer) Login(context.Context) error {
	m.logins.Add(1)
	time.Sleep(time.Second)
	return nil
}

func TestQueuedCallsAndTheMethodsSchedules(t *testing.T) {
	type enqueue = func(*MailerQueue, context.Context, string) (durable.ID, error)
	run := func(t *testing.T, code int, call enqueue, tenants []string, opts ...wrap.Option) *mailer {
		engine := must(boltqueue.Open(filepath.Join(t.TempDir(), "calls.db")))
		defer engine.Close()
		up, runner := &mailer{upstream: failing(status(code))}, durable.New(engine)
		queue := must(NewMailerQueue(must(NewMailerWrapper(up, opts...)), runner, MailerCallbacks{}))
		ctx, stop := context.WithTimeout(t.Context(), 10*time.Minute)
		defer stop()
		for _, tenant := range tenants {
			must(call(queue, ctx, tenant))
		}
		require.NoError(t, runner.Run(ctx))
		return up
	}
	post, forward, one := (*MailerQueue).Post, (*MailerQueue).Forward, []string{"a"}
	bubble(t, "a when= line takes the queue's count and waits", func(t *testing.T) {
		assert.Equal(t, "1s 2s 4s 8s", run(t, 423, post, one).waits())
	})
	bubble(t, "also as an option changes them", func(t *testing.T) {
		option := wrap.WithQueuedPolicy("Post", func(p *retry.Policy) { p.Max, p.Cap = 5, 2*time.Second })
		assert.Equal(t, "1s 2s 2s 2s 2s", run(t, 503, post, one, option).waits())
	})
	bubble(t, "a durable when= line is as written", func(t *testing.T) {
		assert.Equal(t, "1m0s 1m0s 1m0s", run(t, 503, forward, one).waits())
	})
	for name, call := range map[string]enqueue{"inherited": post, "beside a durable when= line": forward} {
		bubble(t, "max=0 still forbids retries, "+name, func(t *testing.T) {
			assert.Equal(t, 1, run(t, 501, call, one).attempts())
		})
		bubble(t, "a before= line keeps its count and its key, "+name, func(t *testing.T) {
			up := run(t, 401, call, []string{"a", "b", "a"})
			assert.Equal(t, 6, up.attempts())
			assert.EqualValues(t, 2, up.logins.Load())
		})
	}
}
