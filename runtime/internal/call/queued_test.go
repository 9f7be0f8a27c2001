package call_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// accept queues one call of a method whose queued calls have this policy.
func accept(t *testing.T, policy retry.Policy) (*call.Queued[int], *call.Turn) {
	b := wrap.NewBuilder("test.Client", t, nil)
	method, err := wrap.Finish(b, wrap.Define(b, wrap.Spec[int]{Name: "Send", Queued: func(p *retry.Policy) { *p = policy }}))
	require.NoError(t, err)
	q := call.QueuedOf((*call.Runner[int])(method))
	state, _, err := q.Accept(t.Context(), nil)
	require.NoError(t, err)
	return q, &call.Turn{State: state, Terms: freq.Terms{Wait: freq.NoWait}}
}

func TestTurn(t *testing.T) {
	bubble(t, "never sleeps", func(t *testing.T) {
		q, turn := accept(t, retry.Policy{Max: 1, Backoff: retry.Fixed(time.Hour)})
		var saw [][]any
		fn := func(ctx context.Context) (int, error) {
			saw = append(saw, []any{retry.AttemptNumber(ctx), retry.PreviousError(ctx), retry.IdempotencyKey(ctx)})
			return 0, badGateway
		}
		q.Take(t.Context(), turn, fn, nil)
		assert.False(t, turn.Done)
		assert.Equal(t, time.Hour, turn.Wait)
		outcome := q.Take(t.Context(), turn, fn, nil)
		assert.True(t, turn.Done)
		require.ErrorIs(t, outcome.Err, retry.ErrExhausted)
		assert.Equal(t, 2, outcome.Attempts)
		assert.Len(t, turn.Key, 32)
		assert.Equal(t, [][]any{{1, nil, turn.Key}, {2, badGateway, turn.Key}}, saw)
		assert.Zero(t, time.Since(turn.Start))
	})
	bubble(t, "keeps the deadline it was accepted with", func(t *testing.T) {
		q, turn := accept(t, retry.Policy{Max: 1, TotalTimeout: time.Minute})
		time.Sleep(time.Minute)
		outcome := q.Take(t.Context(), turn, failing(nil), nil)
		require.ErrorIs(t, outcome.Err, retry.ErrDeadline)
		assert.Zero(t, outcome.Attempts)
	})
	bubble(t, "shutdown uses no attempt", func(t *testing.T) {
		q, turn := accept(t, retry.Policy{})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		q.Take(ctx, turn, func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() }, nil)
		require.ErrorIs(t, turn.Refusal, context.Canceled)
		assert.Zero(t, turn.Attempts)
	})
	bubble(t, "nor does a breaker", func(t *testing.T) {
		q, turn := accept(t, retry.Policy{Max: 5, Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Minute}})
		q.Take(t.Context(), turn, failing(badGateway), nil)
		q.Take(t.Context(), turn, failing(nil), nil)
		require.ErrorIs(t, turn.Refusal, retry.ErrBreakerOpen)
		assert.Equal(t, time.Minute, turn.Wait)
		assert.Equal(t, 1, turn.Attempts)
	})
	bubble(t, "nor does a nested refusal", func(t *testing.T) {
		q, turn := accept(t, retry.Policy{})
		refusal := &retry.BreakerError{RetryAfter: time.Second}
		q.Take(t.Context(), turn, failing(refusal), nil)
		assert.Same(t, refusal, turn.Refusal)
		assert.Equal(t, time.Second, turn.Wait)
		assert.Zero(t, turn.Attempts)
	})
	bubble(t, "unless it is permanent", func(t *testing.T) {
		q, turn := accept(t, retry.Policy{Max: 5})
		q.Take(t.Context(), turn, failing(retry.Permanent(&retry.BreakerError{})), nil)
		assert.True(t, turn.Done)
	})
	bubble(t, "nor does a budget", func(t *testing.T) {
		q, turn := accept(t, retry.Policy{Max: 20, Budget: &retry.Budget{Share: 0.1}})
		for range 15 {
			q.Take(t.Context(), turn, failing(badGateway), nil)
		}
		require.ErrorIs(t, turn.Refusal, retry.ErrBudget)
		assert.Equal(t, 10*time.Second, turn.Wait)
		assert.Equal(t, 11, turn.Attempts)
	})
}

func TestAQueuedPollThatRunsOutOfTimeIsPending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		method := define(t, wrap.Spec[int]{Until: func(int) bool { return false }, Queued: func(p *retry.Policy) { p.TotalTimeout = time.Minute }})
		q := call.QueuedOf((*call.Runner[int])(method))
		state, _, err := q.Accept(t.Context(), nil)
		require.NoError(t, err)
		turn, poll := &call.Turn{State: state}, func(context.Context) (int, error) { return 1, nil }
		q.Take(t.Context(), turn, poll, nil)
		time.Sleep(time.Minute)
		assert.ErrorIs(t, q.Take(t.Context(), turn, poll, nil).Err, retry.ErrPending)
	})
}

func TestAQueuedCallInAPool(t *testing.T) {
	queue := func(t *testing.T, names ...string) *call.Queued[int] {
		list := members(names...)
		list[0].Options = []wrap.Option{wrap.WithRule("q", func(r *freq.Rule) { r.Limit = 100 })}
		return call.QueuedOf((*call.Runner[int])(definePool(t, false, list, wrap.Spec[int]{
			Rules: []freq.Rule{{Name: "q", Quota: true, Limit: 10, Period: time.Hour}}, Queued: func(*retry.Policy) {},
		})))
	}
	bubble(t, "is accepted if one member could take it, and its keys are there", func(t *testing.T) {
		_, charges, err := queue(t, "a", "b").Accept(t.Context(), []freq.Charge{freq.Cost(50), freq.Key("shop")})
		require.NoError(t, err)
		assert.Equal(t, map[string]freq.Charge{"q": freq.Cost(50), "//retry:0": freq.Key("shop")}, charges)
		_, _, err = queue(t, "a", "b").Accept(t.Context(), []freq.Charge{freq.Cost(500)})
		require.ErrorIs(t, err, freq.ErrCost)
		_, _, err = queue(t, "a", "b").Accept(t.Context(), []freq.Charge{{}, freq.Missing("req")})
		require.ErrorContains(t, err, "req is nil")
	})
	bubble(t, "ends if its account has gone", func(t *testing.T) {
		turn := &call.Turn{State: call.State{Account: "old"}}
		require.ErrorIs(t, queue(t, "a").Take(t.Context(), turn, failing(nil), nil).Err, retry.ErrMaybeDone)
	})
}

func TestOnlyADurableMethodIsQueued(t *testing.T) {
	_, _, err := call.QueuedOf((*call.Runner[int])(define(t, wrap.Spec[int]{}))).Accept(t.Context(), nil)
	require.EqualError(t, err, "test.Client.Do is not durable")
}

func TestLiftedLimitsChargeAQueuedCallNothing(t *testing.T) {
	method := define(t, wrap.Spec[int]{Rules: []freq.Rule{{Name: "r", Inflight: 1}}, Queued: func(*retry.Policy) {}}, wrap.WithoutLimits())
	_, charges, err := call.QueuedOf((*call.Runner[int])(method)).Accept(t.Context(), []freq.Charge{freq.Missing("req")})
	require.NoError(t, err)
	assert.Empty(t, charges)
}
