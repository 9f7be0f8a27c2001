package wrap_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func note[E any](see func(any)) func(context.Context, E) {
	return func(_ context.Context, event E) { see(event) }
}

func observe(see func(any)) wrap.Option {
	return wrap.WithObserver(wrap.Observer{
		Start:   func(ctx context.Context, event wrap.StartEvent) context.Context { see(event); return ctx },
		Attempt: note[wrap.AttemptEvent](see),
		Wait:    note[wrap.WaitEvent](see),
		Refusal: note[wrap.RefusalEvent](see),
		Breaker: note[wrap.BreakerEvent](see),
		End:     note[wrap.EndEvent](see),
	})
}

func TestEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const get = "wrap_test.Client.Get"
		var first, second []any
		attempts, hinted := 0, retry.WithRetryAfter(io.EOF, 2*time.Second)
		client := newClient(t, answers(&attempts, badGateway, hinted, nil),
			wrap.WithRule("app", func(r *freq.Rule) { r.Limit, r.Smooth, r.Wait = 1, true, time.Second-1 }),
			observe(func(e any) { first = append(first, e) }), observe(func(e any) { second = append(second, e) }))
		for range 2 {
			_, _ = client.Get(t.Context(), "ada")
		}
		assert.Equal(t, []any{
			wrap.StartEvent{Method: get},
			wrap.AttemptEvent{Method: get, Number: 1, Failure: wrap.Failure{Err: badGateway, ErrorType: "502", Status: 502}},
			wrap.WaitEvent{Method: get, Reason: wrap.WaitBackoff, Duration: time.Millisecond},
			wrap.WaitEvent{Method: get, Reason: wrap.WaitLimit, Duration: 999 * time.Millisecond},
			wrap.AttemptEvent{Method: get, Number: 2, Failure: wrap.Failure{Err: hinted, ErrorType: "*errors.errorString", RetryAfter: 2 * time.Second, Throttled: true}},
			wrap.WaitEvent{Method: get, Reason: wrap.WaitRetryAfter, Duration: 2 * time.Second},
			wrap.AttemptEvent{Method: get, Number: 3},
			wrap.EndEvent{Method: get, Outcome: wrap.Succeeded, Attempts: 3, Duration: 3 * time.Second},
			wrap.StartEvent{Method: get},
			wrap.RefusalEvent{Method: get, Rule: "app", RetryAfter: time.Second},
			wrap.EndEvent{Method: get, Outcome: wrap.Limited},
		}, first)
		assert.Equal(t, first, second)
	})
}

func TestOutcomes(t *testing.T) {
	for want, tc := range map[wrap.Outcome]struct {
		err    error
		change func(*retry.Policy)
	}{
		wrap.Failed:            {io.EOF, func(*retry.Policy) {}},
		wrap.Exhausted:         {badGateway, func(*retry.Policy) {}},
		wrap.RetryAfterTooLong: {retry.WithRetryAfter(io.EOF, time.Hour), func(*retry.Policy) {}},
		wrap.OutOfTime:         {badGateway, func(p *retry.Policy) { p.TotalTimeout = time.Millisecond }},
		wrap.BudgetSpent:       {badGateway, func(p *retry.Policy) { p.Max, p.Budget = 20, &retry.Budget{Share: 0.1} }},
		wrap.BreakerOpen:       {badGateway, func(p *retry.Policy) { p.Breaker = &retry.Breaker{Failures: 1, Cooldown: time.Hour} }},
		wrap.Canceled:          {badGateway, func(p *retry.Policy) { p.Backoff = retry.Fixed(time.Hour) }},
	} {
		synctest.Test(t, func(t *testing.T) {
			var last any
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Minute, cancel)
			_, _ = newClient(t, answers(new(int), tc.err), wrap.WithoutLimits(), wrap.WithPolicy("Get", tc.change),
				observe(func(e any) { last = e })).Get(ctx, "ada")
			assert.Equal(t, want, last.(wrap.EndEvent).Outcome)
		})
	}
}

func TestOutcomeOfAnAttemptCutShort(t *testing.T) {
	for want, total := range map[wrap.Outcome]time.Duration{wrap.OutOfTime: time.Second, wrap.Canceled: time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			var last any
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Minute, cancel)
			_, _ = newClient(t, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, observe(func(e any) { last = e }),
				wrap.WithPolicy("Get", func(p *retry.Policy) { p.TotalTimeout = total })).Get(ctx, "ada")
			assert.Equal(t, want, last.(wrap.EndEvent).Outcome)
		})
	}
}

// The observer panics at each event in turn of a call that waits for a permit as
// a breaker's probe, fails and retries.
func TestPanickingObserverCorruptsNothing(t *testing.T) {
	for nth, panicked := 1, true; panicked; nth++ {
		synctest.Test(t, func(t *testing.T) {
			attempts, countdown := 0, 0
			client := newClient(t, answers(&attempts, badGateway, badGateway, nil),
				wrap.WithRule("app", func(r *freq.Rule) { r.Limit, r.Wait = 1, freq.Forever }),
				wrap.WithPolicy("Send", func(p *retry.Policy) { p.Breaker = &retry.Breaker{Failures: 1, Cooldown: time.Millisecond} }),
				observe(func(any) {
					if countdown--; countdown == 0 {
						panic("boom")
					}
				}))
			_, _ = client.Send(retry.Disable(t.Context()), "ada")
			time.Sleep(time.Millisecond)

			countdown = nth
			_, err := client.SendAsync(t.Context(), "ada").Wait(t.Context())
			if _, panicked = errors.AsType[*retry.PanicError](err); !panicked {
				require.Greater(t, nth, 10)
			}
			countdown = 0
			time.Sleep(time.Millisecond)
			_, err = client.Send(t.Context(), "ada")
			require.NoError(t, err, "after a panic at event %d", nth)
		})
	}
}

func TestOneObserversPanicReachesNoOther(t *testing.T) {
	var last any
	client := newClient(t, healthy, wrap.Options(
		wrap.WithObserver(wrap.Observer{End: func(context.Context, wrap.EndEvent) { panic("boom") }}),
		observe(func(e any) { last = e })))
	assert.PanicsWithValue(t, "boom", func() { _ = client.Delete(t.Context()) })
	assert.IsType(t, wrap.EndEvent{}, last)
}

func TestLoggerShowsNoArguments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		refused := &url.Error{Op: "Get", URL: "http://im.test/?token=secret", Err: &net.OpError{Op: "dial", Err: io.EOF}}
		client := newClient(t, answers(new(int), refused), withLimit(2, time.Second),
			wrap.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		_, _ = client.Send(t.Context(), "secret")
		assert.NotContains(t, log.String(), "secret")
		for _, line := range []string{
			`level=DEBUG msg="attempt failed" method=wrap_test.Client.Send attempt=1 error_type=connect`,
			`level=INFO msg=retrying method=wrap_test.Client.Send reason=backoff wait=1ms`,
			`level=DEBUG msg="refused by a limit" method=wrap_test.Client.Send rule=app banned=false retry_after=998ms`,
			`level=WARN msg="gave up" method=wrap_test.Client.Send outcome=limited attempts=2 error_type=connect`,
		} {
			assert.Contains(t, log.String(), line)
		}
	})
}
