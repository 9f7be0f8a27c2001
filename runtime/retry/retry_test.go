package retry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
)

func TestConditions(t *testing.T) {
	failures := map[string]error{
		"dial timeout": &url.Error{Op: "Post", Err: &net.OpError{Op: "dial", Err: context.DeadlineExceeded}},
		"read timeout": &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded},
		"cut short":    io.ErrUnexpectedEOF,
		"eof":          io.EOF,
		"429":          &retry.HTTPError{StatusCode: 429},
		"502":          &retry.HTTPError{StatusCode: 502},
		"503":          fmt.Errorf("wrapped: %w", &retry.HTTPError{StatusCode: 503}),
		"hinted":       retry.WithRetryAfter(errors.New("slow down"), 0),
		"busy":         fmt.Errorf("wrapped: %w", errBusy),
		"path":         &fs.PathError{Err: fs.ErrClosed},
		"permanent":    retry.Permanent(unreachable),
		"breaker":      &retry.BreakerError{RetryAfter: time.Second},
		"typed nil":    (*url.Error)(nil),
	}
	for name, tc := range map[string]struct {
		on, except []retry.Condition
		want       []string
	}{
		"default":   {want: []string{"dial timeout", "429", "hinted"}},
		"throttled": {on: []retry.Condition{retry.Throttled}, want: []string{"429", "hinted"}},
		"connect":   {on: []retry.Condition{retry.Connect}, want: []string{"dial timeout"}},
		"timeout":   {on: []retry.Condition{retry.Timeout}, want: []string{"dial timeout", "read timeout"}},
		"io":        {on: []retry.Condition{retry.IO}, want: []string{"dial timeout", "read timeout", "cut short"}},
		"hinted":    {on: []retry.Condition{retry.Hinted}, want: []string{"hinted"}},
		"status":    {on: []retry.Condition{retry.Status(429), retry.StatusClass(5)}, want: []string{"429", "502", "503"}},
		"go":        {on: []retry.Condition{retry.Is(errBusy), retry.As[*fs.PathError]()}, want: []string{"busy", "path"}},
		"except": {
			on: anything, except: []retry.Condition{retry.IO, retry.StatusClass(5), retry.If(func(err error) bool { return errors.Is(err, io.EOF) })},
			want: []string{"429", "hinted", "busy", "path"},
		},
	} {
		var retried []string
		for failure, cause := range failures {
			n, err := retry.Do(t.Context(), retry.Policy{Max: 1, Backoff: retry.Fixed(0), On: tc.on, Except: tc.except}, failing(cause, nil).call)
			if n == 2 {
				retried = append(retried, failure)
			} else {
				assert.True(t, err == cause, "%s must come back untouched", failure) //nolint:errorlint,testifylint // identity is the point
			}
		}
		assert.ElementsMatch(t, tc.want, retried, name)
	}
}

func TestGivingUp(t *testing.T) {
	r, err := retry.New(retry.Config[int]{Method: "im.Client.Send", Policy: retry.Policy{Max: 1}})
	require.NoError(t, err)
	n, err := r.Do(t.Context(), failing(unreachable).call)
	assert.Equal(t, 2, n)
	require.ErrorIs(t, err, unreachable)
	require.EqualError(t, err, "im.Client.Send: gave up after 2 attempts: retries exhausted: dial tcp: connection refused")

	_, err = r.Do(t.Context(), failing(unreachable, io.EOF).call)
	assert.Equal(t, io.EOF, err)
}

func TestErrorOfACallThatNeverFailed(t *testing.T) {
	err := &retry.Error{Attempts: 1, Reason: retry.ErrBudget, RetryAfter: time.Second}
	require.EqualError(t, err, "gave up after 1 attempt: the retry budget is spent (retry after 1s)")
	assert.Equal(t, []error{retry.ErrBudget}, err.Unwrap())
}

func TestMarksLeaveNilAlone(t *testing.T) {
	require.NoError(t, retry.Permanent(nil))
	require.NoError(t, retry.WithRetryAfter(nil, time.Second))
}

func TestANestedRefusalDoesNotHideWhatWasSent(t *testing.T) {
	refusal := &retry.BreakerError{RetryAfter: time.Second}
	_, err := retry.Do(t.Context(), retry.Policy{Max: 5}, failing(unreachable, refusal).call)
	assert.Equal(t, &retry.Error{Attempts: 1, Err: unreachable, Reason: refusal}, err)
}

func TestHints(t *testing.T) {
	policy := retry.Policy{Max: 2, Backoff: retry.Fixed(2 * time.Second), Cap: 2 * time.Second}
	bubble(t, "the longer of hint and backoff", func(t *testing.T) {
		u := failing(retry.WithRetryAfter(errBusy, time.Second), retry.WithRetryAfter(errBusy, time.Minute), nil)
		_, err := retry.Do(t.Context(), policy, u.call)
		require.NoError(t, err)
		assert.Equal(t, []time.Duration{2 * time.Second, time.Minute}, u.waits)
	})
	bubble(t, "too long", func(t *testing.T) {
		began := time.Now()
		_, err := retry.Do(t.Context(), policy, failing(retry.WithRetryAfter(errBusy, 61*time.Second)).call)
		gaveUp(t, err, 1, retry.ErrRetryAfterTooLong)
		hint, _ := retry.RetryAfter(err)
		assert.Equal(t, 61*time.Second, hint)
		assert.Zero(t, time.Since(began))
	})
}

func TestContext(t *testing.T) {
	policy := retry.Policy{Max: 5, Backoff: retry.Fixed(30 * time.Second)}
	bubble(t, "cancelled during a wait", func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Second, func() { cancel(errBusy) })
		began := time.Now()
		_, err := retry.Do(ctx, policy, failing(unreachable).call)
		gaveUp(t, err, 1, context.Canceled)
		require.ErrorIs(t, err, errBusy)
		require.ErrorIs(t, err, unreachable)
		assert.Equal(t, time.Second, time.Since(began))
	})
	bubble(t, "the wait would pass the deadline", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := retry.Do(ctx, policy, failing(unreachable).call)
		gaveUp(t, err, 1, retry.ErrDeadline)
		require.NoError(t, ctx.Err())
	})
	bubble(t, "cancelled before a retry with no wait", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := retry.Do(ctx, retry.Policy{Max: 5}, func(context.Context) (int, error) { cancel(); return 0, unreachable })
		gaveUp(t, err, 1, context.Canceled)
	})
	bubble(t, "ended during an attempt", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := retry.Do(ctx, retry.Policy{Max: 5, On: anything}, hang)
		gaveUp(t, err, 1, context.DeadlineExceeded)
	})
}

func TestTimeouts(t *testing.T) {
	bubble(t, "each attempt has its own", func(t *testing.T) {
		began := time.Now()
		_, err := retry.Do(t.Context(), retry.Policy{Max: 1, Timeout: time.Second, On: []retry.Condition{retry.Timeout}},
			func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, errors.New("says nothing of time") })
		gaveUp(t, err, 2, retry.ErrExhausted)
		assert.Equal(t, 2*time.Second, time.Since(began))
	})
	bubble(t, "not retried by default", func(t *testing.T) {
		_, err := retry.Do(t.Context(), retry.Policy{Max: 1, Timeout: time.Second}, hang)
		assert.Equal(t, context.DeadlineExceeded, err)
	})
	bubble(t, "the total covers attempts and waits", func(t *testing.T) {
		began := time.Now()
		policy := retry.Policy{Max: 9, On: anything, Timeout: 2 * time.Second, TotalTimeout: 4 * time.Second, Backoff: retry.Fixed(time.Second)}
		_, err := retry.Do(t.Context(), policy, hang)
		gaveUp(t, err, 2, retry.ErrDeadline)
		assert.Equal(t, 4*time.Second, time.Since(began))
	})
}

type seen struct {
	number   int
	previous error
	key      string
}

func see(ctx context.Context) seen {
	return seen{retry.AttemptNumber(ctx), retry.PreviousError(ctx), retry.IdempotencyKey(ctx)}
}

func TestWhatAnAttemptSees(t *testing.T) {
	run := func(ctx context.Context) (outer, nested []seen) {
		_, _ = retry.Do(ctx, retry.Policy{Max: 1, IdempotencyKey: true}, func(ctx context.Context) (int, error) {
			outer = append(outer, see(ctx))
			return retry.Do(ctx, retry.Policy{On: []retry.Condition{retry.Connect}}, func(ctx context.Context) (int, error) {
				nested = append(nested, see(ctx))
				return 0, unreachable
			})
		})
		return outer, nested
	}
	outer, nested := run(t.Context())
	key := outer[0].key
	assert.Regexp(t, "^[0-9a-f]{32}$", key)
	assert.Equal(t, []seen{{1, nil, key}, {2, unreachable, key}}, outer)
	assert.Equal(t, []seen{{number: 1}, {number: 1}}, nested)

	outer, _ = run(t.Context())
	assert.NotEqual(t, key, outer[0].key)

	outer, nested = run(retry.WithIdempotencyKey(t.Context(), "mine"))
	assert.Equal(t, []seen{{1, nil, "mine"}, {2, unreachable, "mine"}}, outer)
	assert.Equal(t, []seen{{number: 1}, {number: 1}}, nested)
}

func TestDisableReachesNestedCalls(t *testing.T) {
	u, policy := failing(unreachable), retry.Policy{Max: 3}
	_, err := retry.Do(retry.Disable(t.Context()), policy, func(ctx context.Context) (int, error) { return retry.Do(ctx, policy, u.call) })
	assert.Same(t, unreachable, err)
	assert.Equal(t, 1, u.attempts)
}

func TestInspect(t *testing.T) {
	policy := retry.Policy{Max: 3, On: []retry.Condition{retry.Is(errBusy)}, Backoff: retry.Fixed(0)}
	r, err := retry.New(retry.Config[int]{Policy: policy, Inspect: func(int, error) error { return errBusy }})
	require.NoError(t, err)
	n, err := r.Do(t.Context(), failing(nil).call)
	require.NoError(t, err, "the caller gets the original outcome")
	assert.Equal(t, 4, n)

	r, err = retry.New(retry.Config[int]{Policy: policy, InspectError: func(error) error { return retry.WithRetryAfter(errBusy, time.Hour) }})
	require.NoError(t, err)
	_, err = r.Do(t.Context(), failing(io.EOF).call)
	assert.Equal(t, io.EOF, gaveUp(t, err, 1, retry.ErrRetryAfterTooLong).Err)
	hint, _ := retry.RetryAfter(err)
	assert.Equal(t, time.Hour, hint)
}

func TestCallsShareNoState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, err := retry.New(retry.Config[int]{Policy: retry.Policy{Max: 3}})
		require.NoError(t, err)
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() {
				u := failing(unreachable, unreachable, unreachable, nil)
				_, err := r.Do(t.Context(), u.call)
				assert.NoError(t, err)
				assert.Equal(t, []time.Duration{0, 5 * ms, 10 * ms}, u.waits)
			})
		}
		wg.Wait()
	})
}
