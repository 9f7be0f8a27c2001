package durable_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

func (p *program[A, T]) counts() []durable.Count {
	p.t.Helper()
	counts, err := p.Counts(p.t.Context())
	require.NoError(p.t, err)
	return counts
}

func TestCountsAndStopped(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{attempt: failWith(retry.Permanent(errBusy)), opts: []durable.Option{durable.WithWorkers(1)}}).on(t, engine)
		assert.Equal(t, []durable.Count{{Name: "mail.Send", Calls: map[durable.Status]int{}}}, p.counts())
		failed := []durable.ID{p.send(letter{}), p.send(letter{}), p.send(letter{})}
		p.runFor(time.Second)
		p.callback = func(context.Context) error {
			assert.Equal(t, 1, p.counts()[0].Calls[durable.Running])
			return errBusy
		}
		aside := p.send(letter{})
		p.runFor(time.Second)
		p.send(letter{})
		require.NoError(t, p.Cancel(t.Context(), p.send(letter{})))
		require.NoError(t, p.Pause(t.Context(), "another"))

		assert.Equal(t, []durable.Count{
			{Name: "another", Paused: true, Calls: map[durable.Status]int{}},
			{Name: "mail.Send", Calls: map[durable.Status]int{durable.Pending: 1, durable.Canceled: 1, durable.Failed: 3, durable.SetAside: 1}},
		}, p.counts())
		stopped, err := p.ListStopped(t.Context(), "mail.Send", 2)
		require.NoError(t, err)
		assert.Equal(t, []durable.Info{p.info(aside), p.info(failed[0]), p.info(failed[1])}, stopped)
		assert.Zero(t, stopped[1].Due)
	})
}

func TestPauseStopsABacklogUntilResumed(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{rules: []freq.Rule{{Name: "slow", Limit: 1, Period: time.Second}}}).on(t, engine)
		p.sendMany(5)
		time.AfterFunc(1500*time.Millisecond, func() { assert.NoError(t, p.Pause(t.Context(), "mail.Send")) })
		time.AfterFunc(time.Hour, func() { assert.NoError(t, p.Resume(t.Context(), "mail.Send")) })
		assert.Equal(t, time.Hour+2*time.Second, p.finishedIn(5))
		assert.ErrorContains(t, p.Pause(t.Context(), ""), "bytes of text")
	})
}

func TestRunNowSkipsTheBackoffAndTheBacklog(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		p := (&mailer{attempt: failWith(retry.WithRetryAfter(errBusy, time.Hour))}).on(t, engine)
		id := p.send(letter{})
		require.NoError(t, p.runFor(time.Second).RunNow(t.Context(), id))
		assert.Equal(t, []int{1, 2}, p.runFor(time.Second).numbers())
		require.NoError(t, p.Cancel(t.Context(), id))
		assert.ErrorIs(t, p.RunNow(t.Context(), id), durable.ErrStatus)

		p = (&mailer{name: "2", rules: []freq.Rule{{Name: "slow", Limit: 1, Period: time.Second}}}).on(t, engine)
		p.sendMany(20)
		last := p.send(letter{To: "urgent"})
		time.AfterFunc(500*time.Millisecond, func() { assert.NoError(t, p.RunNow(t.Context(), last)) })
		require.Len(t, p.runFor(2500*time.Millisecond).attempts, 3, "the rule still holds")
		assert.Equal(t, "urgent", p.attempts[2].args.To)
	})
}

func TestRetentionDeletesOnlyFailedCalls(t *testing.T) {
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		before := (&mailer{attempt: failWith(retry.Permanent(errBusy))}).on(t, engine)
		old := before.send(letter{})
		before.runFor(time.Second).callback = func(context.Context) error { return errBusy }
		aside := before.send(letter{})
		require.Len(t, before.runFor(12*time.Hour).stored(), 2)

		counting := &faultyEngine{Engine: engine}
		p := (&mailer{attempt: before.attempt, opts: []durable.Option{durable.WithRetention(24 * time.Hour)}}).on(t, counting)
		recent := p.send(letter{})
		assert.Len(t, p.runFor(11*time.Hour).stored(), 3)
		p.runFor(2 * time.Hour)
		assert.Equal(t, []durable.Info{p.info(aside), p.info(recent)}, p.stored(), "call %d is older than a day", old)
		assert.Equal(t, []durable.Info{p.info(aside)}, p.runFor(12*time.Hour).stored())
		assert.Less(t, counting.takes.Load(), int64(20))
	})
}

func TestContextCarrier(t *testing.T) {
	type tenant struct{}
	carrier := durable.WithContextCarrier(func(ctx context.Context) map[string]string {
		name, _ := ctx.Value(tenant{}).(string)
		return map[string]string{"tenant": name}
	}, func(ctx context.Context, saved map[string]string) context.Context {
		return context.WithValue(ctx, tenant{}, saved["tenant"])
	})
	inBubble(t, func(t *testing.T, engine durable.Engine) {
		var saw []any
		see := func(ctx context.Context) error { saw = append(saw, ctx.Value(tenant{})); return nil }
		p := (&mailer{opts: []durable.Option{carrier}, callback: see, attempt: func(ctx context.Context, _ letter) (string, error) {
			_ = see(ctx)
			return "", retry.Permanent(errBusy)
		}}).on(t, engine)
		id, err := p.handler.Enqueue(context.WithValue(t.Context(), tenant{}, "acme"), letter{})
		require.NoError(t, err)
		require.NoError(t, p.runFor(time.Second).Rerun(t.Context(), id))
		p.runFor(time.Second)
		assert.Equal(t, []any{"acme", "acme", "acme", "acme"}, saw)

		_, err = p.handler.Enqueue(context.WithValue(t.Context(), tenant{}, "\xff"), letter{})
		assert.ErrorIs(t, err, durable.ErrNotStorable)
		assert.ErrorContains(t, durable.New(engine, durable.WithContextCarrier(nil, func(ctx context.Context, _ map[string]string) context.Context { return ctx })).Register(), "both")
	})
}
