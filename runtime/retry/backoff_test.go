package retry_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

func TestWaits(t *testing.T) {
	for name, tc := range map[string]struct {
		policy retry.Policy
		millis []int
	}{
		"default":    {retry.Policy{}, []int{0, 5, 10, 50, 100, 500, 1000, 5000, 5000}},
		"fixed":      {retry.Policy{Backoff: retry.Fixed(7 * ms)}, []int{7, 7}},
		"table":      {retry.Policy{Backoff: retry.Table(3*ms, ms)}, []int{3, 1, 1}},
		"arithmetic": {retry.Policy{Backoff: retry.Arithmetic(10*ms, 5*ms)}, []int{10, 15, 20}},
		"geometric":  {retry.Policy{Backoff: retry.Geometric(100*ms, 2), Cap: 500 * ms}, []int{100, 200, 400, 500}},
		"negative":   {retry.Policy{Backoff: retry.BackoffFunc(func(retry.Attempt) time.Duration { return -1 }), Jitter: 1}, []int{0}},
	} {
		bubble(t, name, func(t *testing.T) {
			tc.policy.Max = len(tc.millis)
			u := failing(unreachable)
			_, err := retry.Do(t.Context(), tc.policy, u.call)
			gaveUp(t, err, tc.policy.Max+1, retry.ErrExhausted)
			for i, want := range tc.millis {
				assert.Equal(t, time.Duration(want)*ms, u.waits[i])
			}
		})
	}
}

func TestWaitsSaturateAndTheCapIsHard(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	span := func() time.Duration { return 1 + time.Duration(r.Int64N(math.MaxInt64)>>r.IntN(63)) }
	for range 500 {
		for _, backoff := range []retry.Backoff{retry.Geometric(time.Second, 2), retry.Geometric(span(), 1+r.Float64()*1e3), retry.Arithmetic(span(), span())} {
			p := retry.Policy{Backoff: backoff, Cap: span() * time.Duration(r.IntN(2)), Jitter: float64(r.IntN(5)) / 4}
			require.NoError(t, p.Validate())
			before := time.Duration(1)
			for n := 1; n <= retry.MaxRetries; n++ {
				least, most := p.Wait(retry.Attempt{Number: n})
				if least < 0 || least > most || most < before || p.Cap > 0 && most > p.Cap {
					t.Fatalf("%+v: retry %d waits %v to %v after %v", p, n, least, most, before)
				}
				before = most
			}
		}
	}
}

func TestJitterFillsItsRange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := failing(unreachable)
		_, _ = retry.Do(t.Context(), retry.Policy{Max: 128, Backoff: retry.Fixed(time.Hour), Cap: time.Second, Jitter: 0.4}, u.call)
		assert.InDelta(t, 650*ms, slices.Min(u.waits), float64(50*ms))
		assert.InDelta(t, 950*ms, slices.Max(u.waits), float64(50*ms))
	})
}

func TestCustomCodeSeesTheAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []retry.Attempt
		note := func(a retry.Attempt) { seen = append(seen, a) }
		for _, policy := range []retry.Policy{
			{Max: 1, Backoff: retry.BackoffFunc(func(a retry.Attempt) time.Duration { note(a); return 0 })},
			{On: []retry.Condition{retry.When(func(_ context.Context, a retry.Attempt) bool { note(a); return true })}},
		} {
			seen = nil
			r, err := retry.New(retry.Config[int]{Method: "im.Client.Send", Policy: policy})
			require.NoError(t, err)
			began := time.Now()
			_, _ = r.Do(t.Context(), func(context.Context) (int, error) { time.Sleep(time.Second); return 0, unreachable })
			assert.Equal(t, []retry.Attempt{{
				Method: "im.Client.Send", Number: 1, Err: unreachable, At: began.Add(time.Second), Elapsed: time.Second,
			}}, seen)
		}
	})
}

func TestValidate(t *testing.T) {
	for want, policy := range map[string]retry.Policy{
		"max: want 0 to 128 retries, got -1":   {Max: -1},
		"backoff: a table needs":               {Backoff: retry.Table()},
		"backoff: want a duration of 0":        {Backoff: retry.Arithmetic(1, -1)},
		"backoff: want a positive first wait":  {Backoff: retry.Geometric(0, 2)},
		"backoff: want a finite factor":        {Backoff: retry.Geometric(1, math.NaN())},
		"backoff: the function is nil":         {Backoff: retry.BackoffFunc(nil)},
		"cap: want a positive":                 {Cap: -1},
		"jitter: want 0% to 100%, got 150%":    {Jitter: 1.5},
		"on: want a status from 400":           {On: []retry.Condition{retry.Status(302)}},
		"on: a condition is nil":               {On: []retry.Condition{retry.Is(nil)}},
		"except: want the status class":        {Except: []retry.Condition{retry.StatusClass(2)}},
		"timeout: want a positive":             {Timeout: -1},
		"total-timeout: want a positive":       {TotalTimeout: -1},
		"max-retry-after: want a positive":     {MaxRetryAfter: -1},
		"budget: want more than 0%":            {Budget: &retry.Budget{}},
		"breaker: want a positive count and d": {Breaker: &retry.Breaker{Failures: 1}},
	} {
		u := failing(nil)
		_, err := retry.Do(t.Context(), policy, u.call)
		var mistake *retry.PolicyError
		require.ErrorAs(t, err, &mistake, want)
		assert.Contains(t, mistake.Error(), want)
		_, err = retry.Go(t.Context(), policy, u.call).Wait(t.Context())
		require.ErrorContains(t, err, want)
		assert.Zero(t, u.attempts)
	}
}

func TestOnlyDoCountsALargeMaxAs128(t *testing.T) {
	policy := retry.Policy{Max: 1000, Backoff: retry.Fixed(0)}
	_, err := retry.Do(t.Context(), policy, failing(unreachable).call)
	gaveUp(t, err, 129, retry.ErrExhausted)
	_, err = retry.New(retry.Config[int]{Policy: policy})
	require.ErrorContains(t, err, "max: want 0 to 128")
}
