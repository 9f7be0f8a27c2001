package call_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestWhenAFallbackIsCalled(t *testing.T) {
	redirected := func(ctx context.Context) (int, error) { play(ctx, "scwr s"); return 0, unreachable }
	for name, tc := range map[string]struct {
		policy retry.Policy
		fn     func(context.Context) (int, error)
		cost   int
		given  error // nil if it is not called
	}{
		"after giving up":             {policy: retry.Policy{Max: 1}, fn: failing(unreachable), given: retry.ErrExhausted},
		"with no retries":             {fn: failing(unreachable), given: unreachable},
		"after a refusal":             {fn: failing(nil), cost: 9, given: freq.ErrLimited},
		"after a nested refusal":      {fn: failing(&retry.BreakerError{}), given: retry.ErrBreakerOpen},
		"for an ill upstream's read":  {policy: retry.Policy{Idempotent: true}, fn: failing(retry.Permanent(badGateway)), given: badGateway},
		"not for its write":           {fn: failing(badGateway)},
		"not for an answer":           {policy: retry.Policy{Idempotent: true}, fn: failing(status(404))},
		"not for a success":           {fn: failing(nil)},
		"not for what may be done":    {policy: retry.Policy{Max: 1}, fn: redirected},
		"not for an impossible cost ": {fn: failing(nil), cost: 99},
	} {
		bubble(t, name, func(t *testing.T) {
			method := define(t, wrap.Spec[int]{Policy: &tc.policy, Rules: []freq.Rule{{Name: "r", Limit: 9, Period: time.Hour}}})
			_, _ = method.Call(t.Context(), failing(nil))
			var given error
			n, err := method.CallOr(t.Context(), tc.fn, func(_ context.Context, err error) (int, error) { given = err; return 7, nil }, freq.Cost(tc.cost))
			require.ErrorIs(t, given, tc.given)
			assert.Equal(t, tc.given != nil, n == 7 && err == nil)
		})
	}
}

func TestFallback(t *testing.T) {
	cached := func(context.Context, error) (int, error) { return 7, nil }
	slow := func(ctx context.Context) (int, error) { return 0, errors.Join(unreachable, sleep(ctx, time.Minute)) }
	bubble(t, "is not for a caller that has cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := wrap.GoOr(ctx, define(t, wrap.Spec[int]{Policy: &retry.Policy{Max: 1, On: []retry.Condition{retry.Any}}}), slow, cached).Wait(t.Context())
		require.ErrorIs(t, err, context.Canceled)
	})
	bubble(t, "is reported, with the call's own outcome", func(t *testing.T) {
		var events []wrap.FallbackEvent
		method := define(t, wrap.Spec[int]{}, wrap.WithObserver(wrap.Observer{Fallback: func(_ context.Context, e wrap.FallbackEvent) { events = append(events, e) }}))
		_, _ = method.CallOr(t.Context(), failing(unreachable), cached)
		assert.Equal(t, []wrap.FallbackEvent{{Method: "test.Client.Do", Outcome: wrap.Failed}}, events)
	})
	bubble(t, "is not for a poll that may have been done", func(t *testing.T) {
		method := define(t, wrap.Spec[int]{Policy: &retry.Policy{Max: 1}, Until: func(int) bool { return false }})
		_, err := method.CallOr(t.Context(), func(ctx context.Context) (int, error) {
			if retry.AttemptNumber(ctx) == 1 {
				return 0, nil
			}
			play(ctx, "scwr s")
			return 0, unreachable
		}, cached)
		require.ErrorIs(t, err, retry.ErrMaybeDone)
	})
	bubble(t, "closes a failed response, and is told why", func(t *testing.T) {
		var open atomic.Int64
		method := define(t, wrap.Spec[*http.Response]{Policy: &retry.Policy{Max: 1}})
		_, err := method.CallOr(t.Context(), func(ctx context.Context) (*http.Response, error) {
			open.Add(1)
			return &http.Response{StatusCode: http.StatusTooManyRequests, Body: liveBody{ctx, &open}}, nil
		}, func(_ context.Context, err error) (*http.Response, error) { return nil, err })
		require.ErrorIs(t, err, retry.ErrExhausted)
		require.ErrorContains(t, err, "HTTP 429")
		assert.Zero(t, open.Load())
	})
	for name, tc := range map[string]struct {
		body io.Reader
		want string
	}{
		"gets a stream from its start":   {strings.NewReader("text"), "text"},
		"or is not called, if that went": {io.MultiReader(strings.NewReader("text")), "not called"},
	} {
		bubble(t, name, func(t *testing.T) {
			body, got := tc.body, "not called"
			_, _ = define(t, wrap.Spec[int]{Policy: &retry.Policy{Max: 1}}).Streams(wrap.Stream("body", &body)).CallOr(t.Context(),
				func(context.Context) (int, error) { _, _ = body.Read(make([]byte, 2)); return 0, unreachable },
				func(context.Context, error) (int, error) {
					text, err := io.ReadAll(body)
					got = string(text)
					return 0, err
				})
			assert.Equal(t, tc.want, got)
		})
	}
}
