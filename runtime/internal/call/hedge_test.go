package call_test

import (
	"context"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func hedgedSpec[T any](policy retry.Policy) wrap.Spec[T] {
	if !policy.HedgeAuto {
		policy.Hedge = time.Second
	}
	return wrap.Spec[T]{Policy: &policy, Hedged: true}
}

func hedge[T any](ctx context.Context, m *wrap.Method[T], fn func(context.Context) (T, error)) (T, error) {
	return wrap.Hedge(ctx, m, struct{}{}, func(ctx context.Context, _ struct{}) (T, error) { return fn(ctx) }, nil)
}

// A reply is how long one attempt takes, and how it ends.
type reply struct {
	seconds int
	err     error
}

func (d *diary) replying(replies ...reply) func(context.Context) (int, error) {
	return d.noting(func(ctx context.Context, _ string) error {
		r := replies[retry.AttemptNumber(ctx)-1]
		if err := sleep(ctx, time.Duration(r.seconds)*time.Second); err != nil {
			return err
		}
		return r.err
	})
}

func TestWhichAttemptWins(t *testing.T) {
	for name, tc := range map[string]struct {
		replies []reply
		sent    string
		winner  int
		took    int
		err     error
	}{
		"a quick first":         {[]reply{{0, nil}}, "@0s", 1, 0, nil},
		"the hedge":             {[]reply{{9, nil}, {2, nil}}, "@0s @1s", 2, 3, nil},
		"a slow first":          {[]reply{{2, nil}, {9, nil}}, "@0s @1s", 1, 2, nil},
		"the one that succeeds": {[]reply{{9, nil}, {0, status(409)}}, "@0s @1s", 1, 9, nil},
		"also the hedge":        {[]reply{{2, errPlain}, {5, nil}}, "@0s @1s", 2, 6, nil},
		"the first failure":     {[]reply{{4, errPlain}, {0, status(409)}}, "@0s @1s", 1, 4, errPlain},
		"a hedge is no retry":   {[]reply{{2, badGateway}, {2, badGateway}, {9, nil}, {0, nil}}, "@0s @1s @3s @4s", 4, 4, nil},
	} {
		bubble(t, name, func(t *testing.T) {
			d := newDiary()
			winner, err := hedge(t.Context(), define(t, hedgedSpec[int](retry.Policy{Max: 1, Idempotent: true})), d.replying(tc.replies...))
			require.ErrorIs(t, err, tc.err)
			assert.Equal(t, []any{tc.sent, tc.winner, time.Duration(tc.took) * time.Second}, []any{d.take(), winner, time.Since(d.start)})
		})
	}
}

func TestWhereAHedgeGoes(t *testing.T) {
	for name, tc := range map[string]struct {
		members string
		policy  retry.Policy
		rules   []freq.Rule
		option  wrap.Option
		want    string
	}{
		"to another member":        {members: "a b", policy: retry.Policy{Idempotent: true}, want: "a@0s b@1s"},
		"within a key's account":   {members: "a/x b c/x", policy: retry.Policy{IdempotencyKey: true}, want: "a@0s c@1s"},
		"to the same, if need be":  {members: "a b", policy: retry.Policy{IdempotencyKey: true}, want: "a@0s a@1s"},
		"nowhere, for a write":     {members: "a b", want: "a@0s"},
		"nowhere, without retries": {members: "a b", policy: retry.Policy{Idempotent: true}, option: wrap.WithoutRetry(), want: "a@0s"},
		"not into a line": {members: "a b", policy: retry.Policy{Idempotent: true},
			rules: []freq.Rule{{Name: "r", Limit: 1, Period: 2 * time.Second, Wait: freq.Forever}}, want: "a@0s"},
	} {
		bubble(t, name, func(t *testing.T) {
			d, spec := newDiary(), hedgedSpec[int](tc.policy)
			if spec.Rules = tc.rules; tc.option == nil {
				tc.option = wrap.Options()
			}
			method := definePool(t, false, members(strings.Fields(tc.members)...), spec, tc.option)
			_, err := hedge(t.Context(), method, d.replying(reply{seconds: 9}, reply{}))
			require.NoError(t, err)
			assert.Equal(t, tc.want, d.take())
		})
	}
}

func TestARequestIsHedgedOnlyIfItIsSafe(t *testing.T) {
	type args struct{ Req *http.Request }
	for method, want := range map[string]string{"GET": "@0s @1s", "POST": "@0s"} {
		bubble(t, method, func(t *testing.T) {
			d := newDiary()
			fn := d.replying(reply{seconds: 9}, reply{})
			req := &http.Request{Method: method, Header: http.Header{}}
			_, err := wrap.Hedge(t.Context(), define(t, hedgedSpec[int](retry.Policy{})), args{req}, func(ctx context.Context, a args) (int, error) {
				wrap.Request(ctx, a.Req).Header.Add("Cookie", "jar")
				return fn(ctx)
			}, nil)
			require.NoError(t, err)
			assert.Equal(t, want, d.take())
			assert.Len(t, req.Header["Cookie"], 1)
		})
	}
}

func TestAttemptsWriteToArgumentsOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type args struct{ Out *[]int }
		var out []int
		_, err := wrap.Hedge(t.Context(), define(t, hedgedSpec[int](retry.Policy{Idempotent: true})), args{&out}, func(ctx context.Context, a args) (int, error) {
			err := sleep(ctx, time.Minute/time.Duration(retry.AttemptNumber(ctx)))
			*a.Out = append(*a.Out, retry.AttemptNumber(ctx))
			return 0, err
		}, nil)
		require.NoError(t, err)
		assert.Equal(t, []int{2}, out)
	})
}

func TestAPanicInAHedgedCall(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	panicking := func(after time.Duration) func(context.Context) (int, error) {
		return func(ctx context.Context) (int, error) {
			if retry.AttemptNumber(ctx) == 1 {
				return 1, sleep(ctx, time.Minute)
			}
			time.Sleep(after)
			panic("boom after " + after.String())
		}
	}
	synctest.Test(t, func(t *testing.T) {
		method := define(t, hedgedSpec[int](retry.Policy{Idempotent: true}))
		assert.PanicsWithValue(t, "boom after 1s", func() { _, _ = hedge(t.Context(), method, panicking(time.Second)) })
		_, err := hedge(t.Context(), method, panicking(time.Hour))
		require.NoError(t, err)
		time.Sleep(time.Hour)
	})
	assert.Contains(t, log.String(), "boom after 1h")
}

func TestHedgingByHand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy, fn := retry.Policy{Hedge: time.Second}, newDiary().replying(reply{seconds: 9}, reply{})
		_, err := retry.Go(t.Context(), policy, fn).Wait(t.Context())
		require.ErrorContains(t, err, "needs idempotent")
		policy.Idempotent = true
		_, err = retry.Do(t.Context(), policy, fn)
		require.ErrorContains(t, err, "use retry.Go")
		winner, err := retry.Go(t.Context(), policy, fn).Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 2, winner)
	})
}

func TestHedgesStayWithinTheirBudget(t *testing.T) {
	const calls = 4000
	// run returns the 99th percentile, and the requests sent for each call.
	run := func(t *testing.T, method *wrap.Method[int], latency func() time.Duration) (time.Duration, float64) {
		var sent atomic.Int64
		took := make([]time.Duration, calls)
		for i := range took {
			start, latencies := time.Now(), [...]time.Duration{latency(), latency()}
			_, err := hedge(t.Context(), method, func(ctx context.Context) (int, error) {
				sent.Add(1)
				return 0, sleep(ctx, latencies[retry.AttemptNumber(ctx)-1])
			})
			require.NoError(t, err)
			took[i] = time.Since(start)
		}
		slices.Sort(took)
		return took[calls*99/100], float64(sent.Load()) / calls
	}
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		usual := func() time.Duration {
			d := time.Duration(float64(20*ms) * math.Exp(0.4*random.NormFloat64()))
			if random.IntN(20) == 0 {
				d *= 10
			}
			return d
		}
		method := define(t, hedgedSpec[int](retry.Policy{Idempotent: true, HedgeAuto: true}))
		p99, sent := run(t, method, usual)
		assert.Less(t, p99, 90*ms, "it is about 280ms with no hedge")
		assert.InDelta(t, 1.08, sent, 0.02)

		_, sent = run(t, method, func() time.Duration { return 20 * usual() })
		assert.LessOrEqual(t, sent, 1.1)

		method = define(t, hedgedSpec[int](retry.Policy{Idempotent: true, Budget: &retry.Budget{Share: 0.02}}))
		_, sent = run(t, method, func() time.Duration { return time.Minute })
		assert.InDelta(t, 1.02, sent, 0.003)
	})
}

// liveBody fails once its attempt's context has ended, as a response's body does.
type liveBody struct {
	ctx  context.Context
	open *atomic.Int64
}

func (b liveBody) Read([]byte) (int, error) {
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	return 0, io.EOF
}

func (b liveBody) Close() error { b.open.Add(-1); return nil }

// The bubble itself fails if a goroutine is left.
func TestHedgedCallsLeaveNothingBehind(t *testing.T) {
	const workers, inflight = 50, 80
	calls := 100_000
	if testing.Short() {
		calls = 5000
	}
	synctest.Test(t, func(t *testing.T) {
		limiter, rule := freq.New(), freq.Rule{Name: "open", Inflight: inflight, Hold: true, Wait: freq.Forever}
		spec := hedgedSpec[*http.Response](retry.Policy{Max: 1, Idempotent: true, Timeout: 3 * time.Second, Budget: &retry.Budget{Share: 1}})
		spec.Rules = []freq.Rule{rule}
		method := definePool(t, true, members("a", "b", "c"), spec, wrap.WithLimiter(limiter))
		var open, hedges atomic.Int64
		var wg sync.WaitGroup
		for worker := range workers {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(worker)))
				upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
				for range calls / workers {
					ctx, cancel := context.WithCancel(t.Context())
					timer := time.AfterFunc(upTo(12*time.Second), cancel)
					script := [4]time.Duration{upTo(3100 * ms), upTo(3100 * ms), upTo(3100 * ms), upTo(3100 * ms)}
					resp, err := hedge(ctx, method, func(ctx context.Context) (*http.Response, error) {
						n := retry.AttemptNumber(ctx)
						hedges.Add(int64(n / 2))
						// Some upstreams answer although they were cancelled.
						if err := sleep(ctx, script[n-1]); err != nil && script[n-1]%2 == 0 {
							return nil, err
						}
						open.Add(1)
						return &http.Response{StatusCode: []int{200, 502}[script[n-1]%20/19], Body: liveBody{ctx, &open}}, nil
					})
					if err == nil {
						if timer.Stop() && slices.Max(script[:]) < 3*time.Second {
							_, err = io.ReadAll(resp.Body)
							assert.NoError(t, err, "the winner's body was cut off")
						}
						resp.Body.Close()
					}
					cancel()
				}
			})
		}
		wg.Wait()
		synctest.Wait()
		assert.Zero(t, open.Load())
		assert.Greater(t, hedges.Load(), int64(calls/3))
		gate, err := limiter.Gate(rule)
		require.NoError(t, err)
		_, err = gate.Try(t.Context(), freq.Cost(inflight))
		require.NoError(t, err, "a permit was not given back")
		gate.Release(freq.Cost(inflight))
	})
}
