package retry_test

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

func TestBudget(t *testing.T) {
	const calls, floor = 3000, 3 * 10 // in three windows
	sent := func(budget *retry.Budget) (attempts int, last error) {
		u := failing(unreachable)
		for range calls {
			_, last = retry.Do(t.Context(), retry.Policy{Max: 5, Backoff: retry.Fixed(0), Budget: budget}, u.call)
			time.Sleep(10 * ms)
		}
		return u.attempts, last
	}
	synctest.Test(t, func(t *testing.T) {
		attempts, _ := sent(nil)
		assert.Equal(t, 6*calls, attempts)
		attempts, err := sent(&retry.Budget{Share: 0.1})
		assert.Equal(t, calls*11/10+floor, attempts)
		require.ErrorIs(t, err, retry.ErrBudget)
		require.ErrorIs(t, err, unreachable)
	})
}

func TestARetryThatIsNeverSentCostsNoBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := retry.Policy{Max: 1, Backoff: retry.Fixed(time.Second), Budget: &retry.Budget{Share: 0.01}}
		for range 20 {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(ms, cancel)
			_, err := retry.Do(ctx, policy, failing(unreachable).call)
			gaveUp(t, err, 1, context.Canceled)
		}
	})
}

// open returns a policy whose breaker has just opened for a minute.
func open(t *testing.T) retry.Policy {
	policy := retry.Policy{Max: 9, Breaker: &retry.Breaker{Failures: 3, Cooldown: time.Minute}}
	_, err := retry.Do(t.Context(), policy, failing(unreachable).call)
	gaveUp(t, err, 3, retry.ErrBreakerOpen)
	return policy
}

func TestBreaker(t *testing.T) {
	do := func(t *testing.T, policy retry.Policy, err error) error {
		_, err = retry.Do(t.Context(), policy, failing(err).call)
		return err
	}
	bubble(t, "counts only failures in a row", func(t *testing.T) {
		policy := retry.Policy{Breaker: &retry.Breaker{Failures: 2, Cooldown: time.Minute}}
		for _, err := range []error{unreachable, nil, unreachable, io.EOF, unreachable, unreachable} {
			require.NotErrorIs(t, do(t, policy, err), retry.ErrBreakerOpen)
		}
		assert.Equal(t, &retry.BreakerError{RetryAfter: time.Minute}, do(t, policy, nil))
	})
	bubble(t, "lets one probe through among 100", func(t *testing.T) {
		policy := open(t)
		time.Sleep(time.Minute)
		var sent atomic.Int64
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() {
				_, _ = retry.Do(t.Context(), policy, func(context.Context) (int, error) { sent.Add(1); time.Sleep(ms); return 0, nil })
			})
		}
		wg.Wait()
		assert.EqualValues(t, 1, sent.Load())
		require.NoError(t, do(t, policy, nil))
	})
	bubble(t, "a failed probe opens it again", func(t *testing.T) {
		policy := open(t)
		time.Sleep(time.Minute)
		gaveUp(t, do(t, policy, unreachable), 1, retry.ErrBreakerOpen)
		assert.Equal(t, &retry.BreakerError{RetryAfter: time.Minute}, do(t, policy, nil))
	})
	bubble(t, "a probe that shows nothing is replaced", func(t *testing.T) {
		policy := open(t)
		time.Sleep(time.Minute)
		assert.PanicsWithValue(t, "boom", func() {
			_, _ = retry.Do(t.Context(), policy, func(context.Context) (int, error) { panic("boom") })
		})
		retry.Go(t.Context(), policy, hang)
		synctest.Wait()
		require.ErrorIs(t, do(t, policy, nil), retry.ErrBreakerOpen)
		time.Sleep(time.Minute)
		require.NoError(t, do(t, policy, nil))
	})
	bubble(t, "an answer slower than the cooldown closes it", func(t *testing.T) {
		policy := open(t)
		for range 2 {
			time.Sleep(time.Minute)
			retry.Go(t.Context(), policy, func(context.Context) (int, error) { time.Sleep(90 * time.Second); return 0, nil })
			synctest.Wait()
		}
		time.Sleep(31 * time.Second)
		require.NoError(t, do(t, policy, nil))
		time.Sleep(time.Minute)
	})
	bubble(t, "a nested refusal is no answer", func(t *testing.T) {
		policy := open(t)
		time.Sleep(time.Minute)
		require.ErrorIs(t, do(t, policy, &retry.BreakerError{}), retry.ErrBreakerOpen)
		gaveUp(t, do(t, policy, unreachable), 1, retry.ErrBreakerOpen)
	})
	bubble(t, "an older success does not close it", func(t *testing.T) {
		policy := retry.Policy{Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Minute}}
		slow := retry.Go(t.Context(), policy, func(context.Context) (int, error) { time.Sleep(61 * time.Second); return 0, nil })
		synctest.Wait()
		require.ErrorIs(t, do(t, policy, unreachable), unreachable)
		time.Sleep(time.Minute)
		retry.Go(t.Context(), policy, hang)
		<-slow.Done()
		require.ErrorIs(t, do(t, policy, nil), retry.ErrBreakerOpen)
	})
}
