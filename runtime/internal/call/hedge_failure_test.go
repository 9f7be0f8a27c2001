package call_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestAHedgedMethodsFallbackGetsAWholeBody(t *testing.T) {
	type arguments struct{ Req *http.Request }
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("order"))
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		got, err := wrap.Hedge(t.Context(), define(t, hedgedSpec[string](retry.Policy{Max: 1})), arguments{req},
			func(ctx context.Context, args arguments) (string, error) {
				_, _ = io.ReadAll(wrap.Request(ctx, args.Req).Body)
				return "", status(429)
			}, func(_ context.Context, args arguments, _ error) (string, error) {
				text, err := io.ReadAll(args.Req.Body)
				return string(text), err
			})
		require.NoError(t, err)
		assert.Equal(t, "order", got)
	})
}

func TestARetryAvoidsTheMemberThatFailedTheHedge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		method := definePool(t, false, members("a", "b", "c"), hedgedSpec[int](retry.Policy{Max: 1, Idempotent: true}))
		_, _ = hedge(t.Context(), method, d.replying(reply{2, badGateway}, reply{0, badGateway}, reply{0, nil}))
		assert.Equal(t, "a@0s b@1s c@2s", d.take())
	})
}

func TestUnsentHedgesDoNotBindACallToTheirAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		method := definePool(t, false, members("a", "b"), hedgedSpec[int](retry.Policy{Max: 2, IdempotencyKey: true}))
		_, err := hedge(t.Context(), method, d.noting(func(_ context.Context, member string) error {
			if member == "b" {
				return nil
			}
			time.Sleep(2 * time.Second)
			return unreachable
		}))
		assert.NoError(t, err, d.take())
	})
}

func TestAHedgesPermanentErrorIsFinal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		method := define(t, hedgedSpec[int](retry.Policy{Max: 1, Idempotent: true}))
		_, _ = hedge(t.Context(), method, d.replying(reply{2, badGateway}, reply{0, retry.Permanent(errPlain)}, reply{0, nil}))
		assert.Equal(t, "@0s @1s", d.take())
	})
}

func TestAHedgesHintIsHeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDiary()
		method := define(t, hedgedSpec[int](retry.Policy{Max: 1, Idempotent: true}))
		_, _ = hedge(t.Context(), method, d.replying(reply{2, badGateway}, reply{1, throttle("30")}, reply{0, nil}))
		assert.Equal(t, "@0s @1s @32s", d.take())
	})
}

func TestALosersWritesAreUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type args struct{ Out *[]string }
		var out []string
		_, err := wrap.Hedge(t.Context(), define(t, hedgedSpec[int](retry.Policy{Idempotent: true})), args{&out}, func(ctx context.Context, a args) (int, error) {
			if retry.AttemptNumber(ctx) == 2 {
				*a.Out = nil // the list is empty
				return 0, nil
			}
			*a.Out = append(*a.Out, "half a stale page")
			return 0, sleep(ctx, time.Minute)
		}, nil)
		require.NoError(t, err)
		assert.Empty(t, out)
	})
}

func TestAStreamingResultCannotBeHedged(t *testing.T) {
	spec := hedgedSpec[chan int](retry.Policy{Idempotent: true})
	spec.Streaming = true
	b := wrap.NewBuilder("test.Client", t, nil)
	_, err := wrap.Finish(b, wrap.Define(b, spec))
	require.ErrorContains(t, err, "a hedge would cut its streaming result off")
}

func TestACallWaitsForALoserThatHasItsArguments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := wrap.Hedge(t.Context(), define(t, hedgedSpec[int](retry.Policy{Idempotent: true})), struct{ N *int }{new(0)},
			func(ctx context.Context, _ struct{ N *int }) (int, error) {
				return after(time.Minute*time.Duration(2-retry.AttemptNumber(ctx)), nil)(ctx)
			}, nil)
		require.NoError(t, err)
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

func TestAHedgedAttemptThatEndsBadly(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	bubble(t, "has its body closed after a panic in a condition", func(t *testing.T) {
		var open atomic.Int64
		policy := retry.Policy{Idempotent: true, On: []retry.Condition{retry.If(func(error) bool { panic("boom") })}}
		assert.Panics(t, func() {
			_, _ = hedge(t.Context(), define(t, hedgedSpec[*http.Response](policy)), func(ctx context.Context) (*http.Response, error) {
				open.Add(1)
				return &http.Response{StatusCode: http.StatusTeapot, Body: liveBody{ctx, &open}}, nil
			})
		})
		assert.Zero(t, open.Load())
	})
	bubble(t, "ends its caller's goroutine if it ends its own", func(t *testing.T) {
		exit := func(context.Context) (int, error) { runtime.Goexit(); return 0, nil }
		_, err := retry.Go(t.Context(), retry.Policy{Idempotent: true, Hedge: time.Second}, exit).Wait(t.Context())
		require.EqualError(t, err, "the call panicked: <nil>")
	})
}

func TestWhenAHedgesDelayIsLearned(t *testing.T) {
	delays := func(t *testing.T, policy retry.Policy, calls int) (delays []time.Duration) {
		method := define(t, hedgedSpec[int](policy), wrap.WithObserver(wrap.Observer{
			Hedge: func(_ context.Context, e wrap.HedgeEvent) { delays = append(delays, e.Delay) },
		}))
		for i := range calls {
			_, _ = hedge(t.Context(), method, func(ctx context.Context) (int, error) { return 0, sleep(ctx, time.Duration(2+i)*time.Second) })
		}
		return delays
	}
	bubble(t, "never, if it is given", func(t *testing.T) {
		assert.Equal(t, []time.Duration{time.Second, time.Second}, delays(t, retry.Policy{Idempotent: true}, 2))
	})
	bubble(t, "from ten attempts", func(t *testing.T) {
		assert.Equal(t, []time.Duration{6500 * ms}, delays(t, retry.Policy{Idempotent: true, HedgeAuto: true}, 11))
	})
}
