package call_test

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// OutOfCredit has the fields of OpenAI's error.
type OutOfCredit struct {
	StatusCode int
	Code, Type string
}

func (e *OutOfCredit) Error() string { return e.Code }

var spent = &OutOfCredit{429, "insufficient_quota", "insufficient_quota"}

func after(d time.Duration, err error) func(context.Context) (int, error) {
	return func(context.Context) (int, error) { time.Sleep(d); return 0, err }
}

func TestEveryRuleGetsItsCharge(t *testing.T) {
	var rules []freq.Rule
	for i := range 6 {
		rules = append(rules, freq.Rule{Name: strconv.Itoa(i), Inflight: 1})
	}
	_, err := define(t, wrap.Spec[int]{Rules: rules}).Call(t.Context(), failing(nil), append(make([]freq.Charge, 5), freq.Cost(2))...)
	require.ErrorIs(t, err, freq.ErrCost)
}

func TestABreakersRefusal(t *testing.T) {
	bubble(t, "is what a waiter gets when it opens", func(t *testing.T) {
		method := define(t, wrap.Spec[int]{
			Policy: &retry.Policy{Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Hour}},
			Rules:  []freq.Rule{{Name: "slow", Limit: 1, Period: time.Minute, Wait: freq.Forever}},
		})
		wrap.Go(t.Context(), method, after(time.Second, badGateway))
		synctest.Wait()
		_, err := method.Call(t.Context(), failing(nil))
		assert.Equal(t, &retry.BreakerError{RetryAfter: time.Hour}, err)
	})
	bubble(t, "does not come from a failure older than the probe", func(t *testing.T) {
		policy := retry.Policy{Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Minute}}
		slow := retry.Go(t.Context(), policy, after(time.Hour, badGateway))
		synctest.Wait()
		_, _ = retry.Do(t.Context(), policy, failing(badGateway))
		time.Sleep(time.Minute)
		_, _ = retry.Do(t.Context(), policy, failing(nil))
		<-slow.Done()
		_, err := retry.Do(t.Context(), policy, failing(nil))
		require.NoError(t, err)
	})
	bubble(t, "is not given for a retry that a probe may yet let through", func(t *testing.T) {
		policy := retry.Policy{Max: 1, Backoff: retry.Fixed(10 * time.Second), Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Minute}}
		waiting := retry.Go(t.Context(), policy, func(ctx context.Context) (int, error) {
			if retry.AttemptNumber(ctx) == 1 {
				return after(61*time.Second, status(429))(ctx)
			}
			return 0, nil
		})
		synctest.Wait()
		_, _ = retry.Do(t.Context(), policy, failing(badGateway))
		time.Sleep(time.Minute)
		_, _ = retry.Do(t.Context(), policy, after(5*time.Second, nil))
		_, err := waiting.Wait(t.Context())
		require.NoError(t, err)
	})
	bubble(t, "is that of the member that will be back first", func(t *testing.T) {
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{Policy: &retry.Policy{Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Minute}}})
		for range 2 {
			_, _ = method.Call(t.Context(), after(time.Second, badGateway))
		}
		_, err := method.Call(t.Context(), failing(nil))
		assert.Equal(t, &retry.BreakerError{RetryAfter: 59 * time.Second}, err)
	})
	bubble(t, "comes at once if only another account is well", func(t *testing.T) {
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{Policy: &retry.Policy{
			Max: 1, IdempotencyKey: true, Backoff: retry.Fixed(time.Second), Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Minute},
		}})
		start := time.Now()
		_, err := method.Call(t.Context(), failing(badGateway))
		require.ErrorIs(t, err, retry.ErrBreakerOpen)
		assert.Zero(t, time.Since(start))
	})
}

func TestChoosingAMember(t *testing.T) {
	quota := func(limit int, wait time.Duration) []freq.Rule {
		return []freq.Rule{{Name: "q", Quota: true, Limit: limit, Period: 10 * time.Second, Wait: wait}}
	}
	bubble(t, "throttles that come together pause once", func(t *testing.T) {
		method := definePool(t, false, members("a"), wrap.Spec[int]{})
		var wg sync.WaitGroup
		for range 5 {
			wg.Go(func() { _, _ = method.Call(t.Context(), after(ms, status(429))) })
		}
		wg.Wait()
		_, err := method.Call(t.Context(), failing(nil))
		assert.Equal(t, &freq.LimitError{Rule: "@a", RetryAfter: time.Second, Paused: true}, err)
	})
	bubble(t, "a spent balance is left", func(t *testing.T) {
		d, method := newDiary(), definePool(t, false, members("a", "b"), wrap.Spec[int]{})
		for range 6 {
			_, _ = method.Call(t.Context(), d.byMember(map[string]error{"a": spent}))
		}
		assert.Equal(t, "a@0s a@0s a@0s a@0s a@0s b@0s", d.take())
	})
	bubble(t, "spread leans to the one with more left", func(t *testing.T) {
		list := members("small", "large")
		list[1].Options = []wrap.Option{wrap.WithRule("q", func(r *freq.Rule) { r.Limit = 100_000 })}
		method, small := definePool(t, true, list, wrap.Spec[int]{Rules: quota(1000, 0)}), 0
		for range 1000 {
			_, _ = method.Call(t.Context(), func(ctx context.Context) (int, error) {
				if wrap.MemberName(ctx) == "small" {
					small++
				}
				return 0, nil
			})
		}
		assert.InDelta(t, 250, small, 100)
	})
	bubble(t, "spread stays with the member that before= mended", func(t *testing.T) {
		d, s := newDiary(), new(tokens)
		_, _ = definePool(t, true, members("a", "b"), wrap.Spec[int]{Policy: s.policy()}).Call(t.Context(), d.inTurn(status(401), nil))
		assert.Equal(t, "b@0s b@1s", d.take())
	})
	// stranded has a call wait for a's quota, which a throttle then pauses for ten minutes.
	stranded := func(t *testing.T, rules []freq.Rule, b error) (waited time.Duration, took string, err error) {
		d := newDiary()
		method := definePool(t, false, members("a", "b"), wrap.Spec[int]{Rules: rules}, wrap.WithObserver(wrap.Observer{
			Wait: func(_ context.Context, e wrap.WaitEvent) { waited = e.Duration },
		}))
		for _, answer := range []error{throttle("600"), b} {
			wrap.Go(t.Context(), method, after(5*time.Second, answer))
			time.Sleep(time.Second)
		}
		_, err = method.Call(t.Context(), d.inTurn(nil))
		assert.Less(t, time.Since(d.start), time.Minute)
		return waited, d.take(), err
	}
	bubble(t, "a waiter moves on from a quota that was paused", func(t *testing.T) {
		for _, wait := range []time.Duration{freq.Forever, 30 * time.Second} {
			waited, took, err := stranded(t, quota(1, wait), nil)
			require.NoError(t, err)
			assert.Equal(t, "b@"+(waited+2*time.Second).String(), took)
		}
	})
	bubble(t, "wait= bounds the whole wait", func(t *testing.T) {
		start := time.Now()
		_, _, err := stranded(t, quota(1, 30*time.Second), throttle("28"))
		require.ErrorIs(t, err, freq.ErrLimited)
		assert.LessOrEqual(t, time.Since(start), 32*time.Second)
	})
	bubble(t, "a cancellation ends the wait for a paused account", func(t *testing.T) {
		method := definePool(t, false, members("a"), wrap.Spec[int]{Rules: []freq.Rule{{Name: "r", Inflight: 9, Wait: freq.Forever}}})
		_, _ = method.Call(t.Context(), failing(throttle("60")))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := method.Call(ctx, failing(nil))
		require.ErrorIs(t, err, context.Canceled)
	})
}

// headed is a result that has its reply's headers, as go-openai's do.
type headed struct{ header http.Header }

func (h *headed) Header() http.Header { return h.header }

// AbuseRateLimitError has the fields of go-github's error for a secondary limit.
type AbuseRateLimitError struct {
	Response   *http.Response
	RetryAfter *time.Duration
}

func (*AbuseRateLimitError) Error() string { return "secondary limit" }

func TestWhereAWaitComesFrom(t *testing.T) {
	policy := retry.Policy{Max: 1, Backoff: retry.Fixed(ms)}
	bubble(t, "a result's Header method", func(t *testing.T) {
		start := time.Now()
		_, _ = retry.Do(t.Context(), policy, func(context.Context) (*headed, error) {
			return &headed{http.Header{"Retry-After": {"7"}}}, &OutOfCredit{StatusCode: 429}
		})
		assert.Equal(t, 7*time.Second, time.Since(start))
	})
	bubble(t, "GitHub's secondary limit", func(t *testing.T) {
		d := newDiary()
		_, _ = retry.Do(t.Context(), policy, d.inTurn(&AbuseRateLimitError{Response: &http.Response{StatusCode: http.StatusForbidden}}))
		assert.Equal(t, "@0s @1m0s", d.take())
	})
	bubble(t, "not from the reply of a spent balance", func(t *testing.T) {
		_, err := retry.Do(t.Context(), policy, func(context.Context) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusTooManyRequests}, spent
		})
		assert.Same(t, spent, err)
	})
}
