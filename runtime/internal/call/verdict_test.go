package call_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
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

var failures = map[string]error{
	"dial": unreachable, "429": status(429), "529": status(529), "500": status(500), "502": badGateway,
	"503": status(503), "504": status(504), "404": status(404), "plain": errPlain, "eof": io.EOF,
	"503+hint": status(503, "Retry-After", "1"), "504+hint": status(504, "Retry-After", "1"),
	"500+advice": status(500, "X-Should-Retry", "true"), "429-advice": status(429, "X-Should-Retry", "false"),
	"reset":   &net.OpError{Op: "read", Err: errors.New("reset")},
	"hang-up": &url.Error{Op: "Get", Err: io.EOF},
}

func TestStandardWidensWithWhatIsSafe(t *testing.T) {
	const always, keyed = "dial 429 529 503+hint", " 502 504+hint 500+advice"
	for name, tc := range map[string]struct {
		policy  retry.Policy
		retried string
	}{
		"a write":    {retry.Policy{}, always},
		"keyed":      {retry.Policy{IdempotencyKey: true}, always + keyed},
		"idempotent": {retry.Policy{Idempotent: true}, always + keyed + " 503 504 reset hang-up"},
		"any":        {retry.Policy{On: []retry.Condition{retry.Any}}, always + keyed + " 503 504 reset hang-up 500 404 plain eof"},
	} {
		bubble(t, name, func(t *testing.T) {
			tc.policy.Max = 1
			var retried []string
			for kind, failure := range failures {
				if _, err := retry.Do(t.Context(), tc.policy, newDiary().inTurn(failure, nil)); err == nil {
					retried = append(retried, kind)
				}
			}
			assert.ElementsMatch(t, strings.Fields(tc.retried), retried)
		})
	}
}

func TestARequestSaysWhetherItIsSafe(t *testing.T) {
	for request, retried := range map[string]bool{"GET": true, "HEAD": true, "POST": false, "PUT": false, "POST keyed": true} {
		method, key, _ := strings.Cut(request, " ")
		req := &http.Request{Method: method, Header: http.Header{"Idempotency-Key": {key}}}
		var saw *http.Request
		policy := &retry.Policy{Max: 1, Except: []retry.Condition{retry.When(func(_ context.Context, a retry.Attempt) bool { saw = a.Request; return false })}}
		attempts, _ := define(t, wrap.Spec[int]{Policy: policy}).Call(t.Context(), func(ctx context.Context) (int, error) {
			wrap.Request(ctx, req)
			return retry.AttemptNumber(ctx), io.EOF
		})
		assert.Equal(t, retried, attempts == 2, request)
		assert.Same(t, req, saw)
	}
}

// play fires the hooks of ctx's trace: s seeks a connection, c gets one, w writes, r reads.
func play(ctx context.Context, events string) {
	trace := httptrace.ContextClientTrace(ctx)
	for _, event := range events {
		switch event {
		case 's':
			trace.GetConn("")
		case 'c':
			trace.GotConn(httptrace.GotConnInfo{})
		case 'w':
			trace.WroteHeaders()
		case 'r':
			trace.GotFirstResponseByte()
		}
	}
}

func TestWhatATraceProves(t *testing.T) {
	for _, tc := range []struct {
		events string
		err    error
		want   error // nil if the error comes back untouched
	}{
		{"", errPlain, nil},
		{"s", errPlain, retry.ErrExhausted},
		{"sc", errPlain, retry.ErrExhausted},
		{"s", os.ErrDeadlineExceeded, retry.ErrExhausted},
		{"sc", os.ErrDeadlineExceeded, nil},
		{"sc", context.Canceled, nil},
		{"s", badGateway, nil},
		{"scw", errPlain, nil},
		{"scwr", status(429), retry.ErrExhausted},
		{"scwr scwr", status(429), retry.ErrMaybeDone},
		{"scw scwr", status(429), retry.ErrMaybeDone},
		{"scwr s", unreachable, retry.ErrMaybeDone},
		{"scw s", unreachable, retry.ErrMaybeDone},
		{"scwr", unreachable, retry.ErrMaybeDone},
		{"", &retry.Error{Err: unreachable, Reason: retry.ErrMaybeDone}, retry.ErrMaybeDone},
	} {
		bubble(t, tc.events+" "+tc.err.Error(), func(t *testing.T) {
			fn := func(ctx context.Context) (int, error) { play(ctx, tc.events); return retry.AttemptNumber(ctx), tc.err }
			attempts, err := retry.Do(t.Context(), retry.Policy{Max: 1}, fn)
			if tc.want == nil {
				assert.Equal(t, tc.err, err)
				return
			}
			require.ErrorIs(t, err, tc.want)
			assert.Equal(t, errors.Is(tc.want, retry.ErrExhausted), attempts == 2)

			attempts, _ = retry.Do(t.Context(), retry.Policy{Max: 1, IdempotencyKey: true}, fn)
			assert.Equal(t, 2, attempts, "a keyed call may be done twice")
		})
	}
}

func TestTheCallersTraceStillFires(t *testing.T) {
	sought := 0
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GetConn: func(string) { sought++ }})
	_, err := retry.Do(ctx, retry.Policy{Max: 1}, func(ctx context.Context) (int, error) { play(ctx, "s"); return 0, errPlain })
	require.ErrorIs(t, err, retry.ErrExhausted)
	assert.Equal(t, 2, sought)
}

func TestARefusalAfterARequestIsNoRefusal(t *testing.T) {
	method := define(t, wrap.Spec[int]{Policy: &retry.Policy{Max: 1}})
	_, err := method.CallOr(t.Context(),
		func(ctx context.Context) (int, error) { play(ctx, "scwr"); return 0, &freq.LimitError{} },
		func(context.Context, error) (int, error) { return 1, nil })
	require.ErrorIs(t, err, freq.ErrLimited, "the fallback would do the work again")
}

func TestWaitsAfterAThrottle(t *testing.T) {
	wait := func(t *testing.T, policy retry.Policy, throttle error, retries int) (last time.Duration) {
		policy.Max = retries
		var before time.Time
		_, _ = retry.Do(t.Context(), policy, func(context.Context) (int, error) {
			last, before = time.Since(before), time.Now()
			return 0, throttle
		})
		return last
	}
	for name, tc := range map[string]struct {
		policy      retry.Policy
		throttle    error
		retries     int
		least, most time.Duration
	}{
		"no hint":         {retry.Policy{}, status(429), 1, time.Second, 1500 * ms},
		"a hint of zero":  {retry.Policy{}, status(429, "Retry-After", "0"), 3, 4 * time.Second, 6 * time.Second},
		"capped":          {retry.Policy{}, status(429), 9, 30 * time.Second, 45 * time.Second},
		"a backoff":       {retry.Policy{Backoff: retry.Fixed(ms)}, status(429), 1, ms, ms},
		"a hint":          {retry.Policy{}, status(429, "Retry-After-Ms", "20"), 1, 20 * ms, 20 * ms},
		"a hint's jitter": {retry.Policy{Jitter: 0.5}, status(429, "Retry-After", "60"), 1, 60 * time.Second, 90 * time.Second},
	} {
		bubble(t, name, func(t *testing.T) {
			seen := map[time.Duration]bool{}
			for range 20 {
				d := wait(t, tc.policy, tc.throttle, tc.retries)
				require.GreaterOrEqual(t, d, tc.least)
				require.LessOrEqual(t, d, tc.most)
				seen[d] = true
			}
			assert.Equal(t, tc.least < tc.most, len(seen) > 10)
		})
	}
}

func TestKeepError(t *testing.T) {
	for _, policy := range []retry.Policy{{Max: 2, KeepError: true}, {}} {
		var outcome wrap.Outcome
		method := define(t, wrap.Spec[int]{Policy: &policy}, wrap.WithObserver(wrap.Observer{
			End: func(_ context.Context, e wrap.EndEvent) { outcome = e.Outcome },
		}))
		_, err := method.Call(t.Context(), failing(unreachable))
		assert.Same(t, unreachable, err)
		assert.Equal(t, wrap.Exhausted, outcome)
	}
}

func TestGivingUpKeepsATimeout(t *testing.T) {
	for cause, want := range map[error]bool{unreachable: false, &net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}: true} {
		_, err := retry.Do(t.Context(), retry.Policy{Max: 1}, failing(cause))
		assert.Equal(t, want, os.IsTimeout(&url.Error{Err: err}))
	}
}

func TestACallWhoseContextHasEndedIsNotMade(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	d := newDiary()
	_, err := retry.Do(ctx, retry.Policy{}, d.inTurn(nil))
	require.ErrorIs(t, err, context.Canceled)
	_, err = define(t, wrap.Spec[int]{}).Call(ctx, d.inTurn(nil))
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, d.take())
}

func TestARetryThatSucceedsCostsNoBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := retry.Policy{Max: 1, Budget: &retry.Budget{Share: 0.01}}
		for range 100 {
			_, err := retry.Do(t.Context(), policy, newDiary().inTurn(unreachable, nil))
			require.NoError(t, err)
		}
	})
}

func TestWhatABreakerCounts(t *testing.T) {
	hang := func(ctx context.Context) (int, error) { return 0, sleep(ctx, time.Hour) }
	const opens, nothing, closes = "opens", "nothing", "closes"
	for name, tc := range map[string]struct {
		fn       func(context.Context) (int, error)
		deadline time.Duration
		change   func(*retry.Policy)
		want     string
	}{
		"a 500 that is not retried": {fn: failing(status(500)), want: opens},
		"a reset":                   {fn: failing(failures["reset"]), want: opens},
		"a permanent 500":           {fn: failing(retry.Permanent(status(500))), want: opens},
		"timeout=":                  {fn: hang, change: func(p *retry.Policy) { p.Timeout = ms }, want: opens},
		"total-timeout=":            {fn: hang, change: func(p *retry.Policy) { p.TotalTimeout = ms }, want: opens},
		"a long deadline":           {fn: hang, deadline: time.Second, want: opens},
		"what on= names":            {fn: failing(errPlain), change: func(p *retry.Policy) { p.On = []retry.Condition{retry.Is(errPlain)} }, want: opens},
		"a short deadline":          {fn: hang, deadline: 999 * ms, want: nothing},
		"a cancellation":            {fn: failing(context.Canceled), want: nothing},
		"a throttle":                {fn: failing(failures["503+hint"]), want: nothing},
		"a 404":                     {fn: failing(status(404)), want: closes},
		"an error of the SDK's":     {fn: failing(errPlain), want: closes},
	} {
		bubble(t, name, func(t *testing.T) {
			policy := retry.Policy{Breaker: &retry.Breaker{Failures: 2, Cooldown: time.Hour}}
			if tc.change != nil {
				tc.change(&policy)
			}
			isOpen := func() bool {
				_, err := retry.Do(t.Context(), policy, failing(badGateway))
				return errors.Is(err, retry.ErrBreakerOpen)
			}
			require.False(t, isOpen())
			ctx := t.Context()
			if tc.deadline > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, tc.deadline)
				defer cancel()
			}
			_, _ = retry.Do(ctx, policy, tc.fn)
			got := closes
			if isOpen() {
				got = opens
			} else if isOpen() {
				got = nothing
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestWaitersLeaveWhenTheBreakerOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := freq.New()
		method := define(t, wrap.Spec[int]{
			Policy: &retry.Policy{Breaker: &retry.Breaker{Failures: 1, Cooldown: time.Hour}},
			Rules:  []freq.Rule{{Name: "slow", Limit: 1, Period: time.Minute, Smooth: true, Wait: freq.Forever}},
		}, wrap.WithLimiter(limiter))
		d := newDiary()
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				_, _ = method.Call(t.Context(), d.noting(func(context.Context, string) error { time.Sleep(time.Second); return badGateway }))
			})
		}
		wg.Wait()
		assert.Equal(t, "@0s", d.take())
		assert.Equal(t, time.Second, time.Since(d.start))
	})
}

func TestEachKeyHasABreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		method := define(t, wrap.Spec[int]{
			Policy: &retry.Policy{Breaker: &retry.Breaker{Failures: 2, Cooldown: time.Minute}},
			Rules:  []freq.Rule{{Name: "app", Limit: 100, Period: time.Second}},
		})
		do := func(key freq.Charge, answer error) error {
			_, err := method.Call(t.Context(), failing(answer), freq.Charge{}, key)
			return err
		}
		for range 2 {
			require.ErrorIs(t, do(freq.Key("ill"), badGateway), badGateway)
		}
		require.ErrorIs(t, do(freq.Key("ill"), nil), retry.ErrBreakerOpen)
		require.NoError(t, do(freq.Key("well"), nil))
		require.ErrorContains(t, do(freq.Missing("req"), nil), "req is nil")

		time.Sleep(time.Hour) // the idle key is forgotten, so one failure is no failed probe
		require.ErrorIs(t, do(freq.Key("ill"), badGateway), badGateway)
		require.NoError(t, do(freq.Key("ill"), nil))
	})
}

func TestAnAttemptHasOneTrace(t *testing.T) {
	sought := 0
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GetConn: func(string) { sought++ }})
	_, _ = retry.Do(ctx, retry.Policy{}, func(ctx context.Context) (int, error) {
		first := httptrace.ContextClientTrace(ctx)
		hook := first.GetConn
		httptrace.ContextClientTrace(ctx).GetConn = nil
		assert.Nil(t, httptrace.ContextClientTrace(ctx).GetConn, "the hooks were set again, which would race with their use")
		hook("")
		return 0, nil
	})
	assert.Equal(t, 1, sought)
}
