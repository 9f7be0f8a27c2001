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

	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

func TestWhatAnAttemptCostsInTheEnd(t *testing.T) {
	var late context.Context
	for name, tc := range map[string]struct {
		fn           func(context.Context) (int, error)
		limit, quota int
	}{
		"what its result says":   {func(context.Context) (int, error) { return 30, nil }, 30, 30},
		"the estimate, for zero": {failing(nil), 100, 100},
		"or after a failure":     {func(context.Context) (int, error) { return 30, badGateway }, 100, 100},
		"nothing if unsent":      {failing(unreachable), 0, 0},
		"or throttled":           {failing(status(429)), 0, 0},
		"what a stream settles":  {func(ctx context.Context) (int, error) { late = ctx; return 0, nil }, 7, 7},
	} {
		bubble(t, name, func(t *testing.T) {
			late = nil
			limiter := freq.New()
			result := func(n int) int64 { return int64(n) }
			method := definePool(t, false, members("a"), wrap.Spec[int]{
				Rules:  []freq.Rule{{Name: "limit", Limit: 1000, Period: time.Hour}, {Name: "quota", Quota: true, Limit: 1000, Period: time.Hour}},
				Settle: map[string]func(int) int64{"limit": result, "quota": result}, Costed: true,
			}, wrap.WithLimiter(limiter))
			_, _ = method.Call(t.Context(), tc.fn, freq.Cost(100), freq.Cost(100))
			if late != nil {
				assert.True(t, freq.Settle(late, "limit", 7) && freq.Settle(late, "quota", 7))
				assert.False(t, freq.Settle(late, "other", 7) || freq.Settle(t.Context(), "limit", 7))
			}
			for rule, want := range map[string]int{"limit": tc.limit, "quota@a": tc.quota} {
				usage, err := limiter.Usage(t.Context(), rule)
				require.NoError(t, err)
				assert.Equal(t, want, usage.Used, rule)
			}
		})
	}
}

func calling(vendor *standin.Vendor) func(context.Context) (*http.Response, error) {
	return func(ctx context.Context) (*http.Response, error) {
		code, header, err := vendor.Call(ctx, 1)
		return &http.Response{StatusCode: code, Header: header}, err
	}
}

func TestARetryDoesNotWaitForABucketToFill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vendor := standin.New(standin.Config{Limit: 3600, Period: time.Hour, Algorithm: standin.Bucket, Headers: func(h http.Header, s standin.Standing) {
			standin.Seconds(h, s)
			h.Set("RateLimit-Reset", strconv.FormatInt(s.Now.Add(s.Reset).Unix(), 10))
		}})
		vendor.Charge(3600)
		method := define(t, wrap.Spec[*http.Response]{Policy: &retry.Policy{Max: 1}, Rules: []freq.Rule{{
			Name: "q", Quota: true, Limit: 3600, Period: time.Hour, Follow: freq.FollowProfile("hetzner"),
		}}})
		start := time.Now()
		resp, err := method.Call(t.Context(), calling(vendor))
		require.NoError(t, err)
		assert.Equal(t, http.StatusOK, resp.StatusCode)
		assert.Less(t, time.Since(start), time.Minute)
	})
}

func TestAPoolUsesEveryAccountsQuota(t *testing.T) {
	for _, spread := range []bool{false, true} {
		for _, callers := range []int{32, 1000} {
			synctest.Test(t, func(t *testing.T) {
				vendors := map[string]*standin.Vendor{}
				var list []wrap.Member[int]
				for _, quota := range []int{50, 100, 200} {
					name := strconv.Itoa(quota)
					vendors[name] = standin.New(standin.Config{Limit: quota, Period: time.Second, Delay: 10 * ms, Seed: 1})
					list = append(list, wrap.Member[int]{Name: name, Options: []wrap.Option{wrap.WithRule("q", func(r *freq.Rule) { r.Limit = quota })}})
				}
				method := definePool(t, spread, list, wrap.Spec[*http.Response]{Rules: []freq.Rule{{Name: "q", Quota: true, Limit: 1, Period: time.Second}}})
				const seconds = 30
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(seconds*time.Second, cancel)
				var wg sync.WaitGroup
				for range callers {
					wg.Go(func() {
						for ctx.Err() == nil {
							_, err := method.Call(ctx, func(ctx context.Context) (*http.Response, error) { return calling(vendors[wrap.MemberName(ctx)])(ctx) })
							assert.True(t, err == nil || ctx.Err() != nil, err)
						}
					})
				}
				wg.Wait()
				var accepted, throttled int
				for _, vendor := range vendors {
					accepted, throttled = accepted+vendor.Counts().Accepted, throttled+vendor.Counts().Throttled
				}
				t.Logf("spread %t, %d callers: %d accepted of %d, %d throttled", spread, callers, accepted, 350*seconds, throttled)
				assert.Greater(t, accepted, 350*seconds*93/100)
				assert.LessOrEqual(t, throttled, accepted/1000)
			})
		}
	}
}
