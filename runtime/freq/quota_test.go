package freq_test

import (
	"bytes"
	"context"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
)

func quotaOf(limit int, period time.Duration) freq.Rule {
	return freq.Rule{Name: "quota", Quota: true, Limit: limit, Period: period}
}

func quotaGate(t testing.TB, rules ...freq.Rule) *freq.Gate {
	t.Helper()
	gate, err := freq.New().Gate(rules...)
	require.NoError(t, err)
	return gate
}

// attempt makes one call that gets the given reply.
func attempt(t testing.TB, gate *freq.Gate, reply freq.Reply, charges ...freq.Charge) *freq.Permit {
	t.Helper()
	permit, err := gate.Acquire(t.Context(), freq.Terms{}, charges...)
	require.NoError(t, err)
	permit.Finish(t.Context(), reply)
	return &permit
}

func waitAt(t testing.TB, gate *freq.Gate) time.Duration {
	wait, _ := gate.Estimate(t.Context())
	return wait
}

func roomAt(t testing.TB, gate *freq.Gate) int {
	_, room := gate.Estimate(t.Context())
	return int(room)
}

func counts(limit, remaining int, reset time.Duration) http.Header {
	h := http.Header{}
	standin.Seconds(h, standin.Standing{Limit: limit, Remaining: remaining, Reset: reset})
	return h
}

// These are short forms of the vendor run, which internal/bench/quota has in full.
func TestAQuotaIsUsedInFullAndKept(t *testing.T) {
	for name, c := range map[string]struct {
		vendor          standin.Config
		published       bool
		periods         int
		used, throttled float64
	}{
		"published": {standin.Config{Limit: 100, Period: time.Second}, true, 20, 93, 0.1},
		"headers":   {standin.Config{Limit: 100, Period: time.Minute, Headers: standin.Epoch}, false, 10, 98, 0.1},
		"silent":    {standin.Config{Limit: 100, Period: time.Second}, false, 60, 88, 1},
	} {
		for _, c.vendor.Algorithm = range []standin.Algorithm{standin.Sliding, standin.Fixed, standin.Bucket} {
			t.Run(name+"/"+c.vendor.Algorithm.String(), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					rule := quotaOf(0, 0)
					if c.vendor.Delay = 10 * time.Millisecond; c.published {
						rule = quotaOf(c.vendor.Limit, c.vendor.Period)
					}
					seen := saturate(t, quotaGate(t, rule), standin.New(c.vendor), 0, time.Duration(c.periods)*c.vendor.Period)
					assert.GreaterOrEqual(t, 100*float64(seen.Accepted)/float64(c.periods*c.vendor.Limit), c.used)
					assert.LessOrEqual(t, 100*float64(seen.Throttled)/float64(seen.Accepted), c.throttled)
				})
			})
		}
	}
}

func TestThrottlesThatComeWhateverThePaceDoNotStarveAQuota(t *testing.T) {
	for stray, rule := range map[float64]freq.Rule{0.02: quotaOf(100, time.Second), 0.002: quotaOf(0, 0)} {
		synctest.Test(t, func(t *testing.T) {
			vendor := standin.New(standin.Config{Limit: 100, Period: time.Second, Algorithm: standin.Bucket, Delay: 10 * time.Millisecond})
			seen := saturate(t, quotaGate(t, rule), vendor, stray, 2*time.Minute)
			assert.Greater(t, seen.Accepted, 5000)
			assert.Less(t, seen.Throttled, seen.Accepted/20)
		})
	}
}

// saturate calls as fast as the gate allows. It takes the stray part of the replies for throttles.
func saturate(t *testing.T, gate *freq.Gate, vendor *standin.Vendor, stray float64, length time.Duration) standin.Counts {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	for i := range uint64(16) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(i, 0))
			for permit, err := gate.Acquire(ctx, freq.Terms{}); err == nil; permit, err = gate.Acquire(ctx, freq.Terms{}) {
				status, h, err := vendor.Call(ctx, 1)
				throttled := status == http.StatusTooManyRequests || random.Float64() < stray
				permit.Finish(ctx, freq.Reply{Header: h, Throttled: throttled, Unanswered: err != nil})
			}
		})
	}
	time.Sleep(length)
	cancel()
	wg.Wait()
	return vendor.Counts()
}

func TestWhatBecomesOfAQuotasPermits(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(context.Context, *freq.Permit)
		used int
	}{
		"answered":  {func(ctx context.Context, p *freq.Permit) { p.Finish(ctx, freq.Reply{}) }, 40},
		"failed":    {func(ctx context.Context, p *freq.Permit) { p.Finish(ctx, freq.Reply{Unanswered: true}) }, 40},
		"throttled": {func(ctx context.Context, p *freq.Permit) { p.Finish(ctx, freq.Reply{Throttled: true}) }, 0},
		"unsent":    {func(_ context.Context, p *freq.Permit) { p.Cancel() }, 0},
		"settled":   {func(ctx context.Context, p *freq.Permit) { p.Settle(ctx, "quota", 7); p.Finish(ctx, freq.Reply{}) }, 7},
		"settled twice, later": {func(ctx context.Context, p *freq.Permit) {
			p.Finish(ctx, freq.Reply{})
			p.Settle(ctx, "quota", 7)
			p.Settle(ctx, "quota", 55)
		}, 55},
		"settled below zero": {func(ctx context.Context, p *freq.Permit) { p.Settle(ctx, "quota", -9) }, 40},
	} {
		gate := quotaGate(t, quotaOf(100, time.Hour))
		permit, err := gate.Acquire(t.Context(), freq.Terms{}, freq.Cost(40))
		require.NoError(t, err)
		c.end(t.Context(), &permit)
		assert.Equal(t, 100-c.used, roomAt(t, gate), name)
	}
}

func TestARefundWakesAWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, began := quotaGate(t, quotaOf(100, time.Hour)), time.Now()
		first := attempt(t, gate, freq.Reply{}, freq.Cost(90))
		time.AfterFunc(time.Second, func() { first.Settle(t.Context(), "quota", 10) })
		attempt(t, gate, freq.Reply{}, freq.Cost(90))
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestAThrottlePausesForItsHintUpToPushback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for hint, want := range map[time.Duration]time.Duration{7 * time.Second: 7 * time.Second, freq.Forever: time.Hour} {
			gate := quotaGate(t, quotaOf(100, time.Minute))
			attempt(t, gate, freq.Reply{Throttled: true, RetryAfter: hint})
			assert.Equal(t, want, waitAt(t, gate))
		}
	})
}

func TestAThrottleSlowsOneOfSeveralQuotas(t *testing.T) {
	spentRequests := http.Header{}
	standin.OpenAI("requests")(spentRequests, standin.Standing{Limit: 100, Reset: time.Minute})
	for name, c := range map[string]struct {
		header http.Header
		blamed int
	}{"the one that is named": {spentRequests, 0}, "else the fullest": {nil, 1}} {
		synctest.Test(t, func(t *testing.T) {
			rules := []freq.Rule{quotaOf(100, time.Minute), quotaOf(1000, time.Minute)}
			rules[0].Name, rules[0].Follow = "requests", freq.FollowProfile("openai.requests")
			limiter := freq.New()
			both, err := limiter.Gate(rules...)
			require.NoError(t, err)
			attempt(t, both, freq.Reply{Throttled: true, RetryAfter: 9 * time.Second, Header: c.header}, freq.Cost(1), freq.Cost(800))
			for i, rule := range rules {
				alone, err := limiter.Gate(rule)
				require.NoError(t, err)
				assert.Equal(t, i == c.blamed, waitAt(t, alone) > 0, name)
			}
		})
	}
}

func TestAHintMadeFromABucketsResetIsNotWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := quotaOf(3600, time.Hour)
		rule.Follow = freq.FollowProfile("hetzner")
		gate := quotaGate(t, rule)
		attempt(t, gate, freq.Reply{Throttled: true, RetryAfter: time.Hour, Header: counts(3600, 0, time.Hour)})
		assert.Less(t, waitAt(t, gate), 5*time.Second)
	})
}

func TestEachFormOfFollow(t *testing.T) {
	own := freq.FollowFunc(func(h http.Header) (freq.Report, bool) {
		n, err := strconv.Atoi(h.Get("Left"))
		return freq.Report{Remaining: n, Reset: time.Minute}, err == nil
	})
	h := counts(100, 20, time.Minute)
	h.Set("Left", "30")
	for _, c := range []struct {
		follow freq.Follow
		report *freq.Report
		want   int
	}{
		{freq.Follow{}, nil, 99},
		{freq.FollowHeaders(), nil, 20},
		{freq.FollowProfile("gitlab"), nil, 20},
		{freq.FollowProfile("shopify"), nil, 99},
		{own, nil, 30},
		{freq.FollowReports(), nil, 99},
		{freq.FollowReports(), &freq.Report{Remaining: 40}, 40},
		{freq.FollowReports(), &freq.Report{Limit: 10, Period: time.Minute, Remaining: freq.Unknown}, 9},
	} {
		rule := quotaOf(100, time.Minute)
		rule.Follow = c.follow
		gate := quotaGate(t, rule)
		permit, err := gate.Acquire(t.Context(), freq.Terms{})
		require.NoError(t, err)
		reply := freq.Reply{Header: h}
		if c.report != nil {
			reply.Reports = map[string]freq.Report{"quota": *c.report}
		}
		permit.Finish(t.Context(), reply)
		assert.Equal(t, c.want, roomAt(t, gate), c)
	}
}

func TestMistakesInFollow(t *testing.T) {
	for want, rule := range map[string]freq.Rule{
		"anthropic.requests": {Name: "a", Quota: true, Follow: freq.FollowProfile("antropic")},
		"got nil":            {Name: "a", Quota: true, Follow: freq.FollowFunc(nil)},
		"needs quota":        {Name: "a", Limit: 1, Period: 1, Follow: freq.FollowHeaders()},
	} {
		assert.ErrorContains(t, rule.Validate(), want)
	}
}

func TestFollowingWithNoResponseInSightIsLoggedOnce(t *testing.T) {
	var logged bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	following := quotaOf(100, time.Minute)
	following.Follow = freq.FollowHeaders()
	for _, c := range []struct {
		rule  freq.Rule
		first http.Header
		want  int
	}{{following, nil, 1}, {following, http.Header{}, 0}, {quotaOf(0, 0), nil, 0}} {
		logged.Reset()
		gate := quotaGate(t, c.rule)
		attempt(t, gate, freq.Reply{Header: c.first})
		for range 30 {
			attempt(t, gate, freq.Reply{})
		}
		assert.Equal(t, c.want, strings.Count(logged.String(), "wrap.Transport"))
	}
}

func TestAQuotasKeyIsSmallAndIsFreed(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		const keys = 1000
		gate, before := quotaGate(t, quotaOf(1_000_000, time.Minute)), heap()
		for range 22 { // enough to fill each key's log
			for key := range keys {
				attempt(t, gate, freq.Reply{}, freq.Key(strconv.Itoa(key)))
			}
			time.Sleep(time.Second)
		}
		assert.LessOrEqual(t, (heap()-before)/keys, 1024)
		time.Sleep(2 * time.Minute)
		assert.Less(t, (heap()-before)/keys, 50)
		runtime.KeepAlive(gate)
	})
}

func BenchmarkQuota(b *testing.B) {
	const keys = 100_000
	plain, following := quotaOf(1e9, time.Second), quotaOf(1e9, time.Second)
	following.Follow = freq.FollowHeaders()
	for _, c := range []struct {
		name               string
		rule               freq.Rule
		keys, cost, settle int
		header             http.Header
	}{
		{name: "uncontended", rule: plain},
		{name: "every reply timed", rule: plain, cost: 2},
		{name: "auto", rule: quotaOf(0, 0)},
		{name: "100000 keys", rule: quotaOf(1e9, time.Minute), keys: keys},
		{name: "following", rule: following, header: counts(1e9, 1e9-1, time.Second)},
		{name: "settling", rule: plain, cost: 2, settle: 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			gate, ctx := quotaGate(b, c.rule), context.Background()
			charges := []freq.Charge{freq.Cost(max(c.cost, 1))}
			for key := range c.keys {
				charges = append(charges[:key], freq.Key(strconv.Itoa(key)))
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i == len(charges) {
					i = 0
				}
				permit, err := gate.Acquire(ctx, freq.Terms{}, charges[i])
				if err != nil {
					b.Fatal(err)
				}
				if c.settle > 0 {
					permit.Settle(ctx, "quota", int64(c.settle))
				}
				permit.Finish(ctx, freq.Reply{Header: c.header})
			}
		})
	}
}

func TestSettlingTwiceRefundsNoOtherCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := quotaGate(t, quotaOf(200, 24*time.Hour))
		attempt(t, gate, freq.Reply{}, freq.Cost(150))
		permit := attempt(t, gate, freq.Reply{}, freq.Cost(5))
		permit.Settle(t.Context(), "quota", 9000)
		permit.Settle(t.Context(), "quota", 30)
		assert.InDelta(t, 20, roomAt(t, gate), 5)
	})
}

func TestARepeatedHeaderDoesNotLiftAQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := quotaOf(300, time.Minute)
		rule.Follow = freq.FollowProfile("openai.requests")
		gate, cached := quotaGate(t, rule), http.Header{
			"X-Ratelimit-Limit-Requests": {"300"}, "X-Ratelimit-Remaining-Requests": {"299"}, "X-Ratelimit-Reset-Requests": {"200ms"},
		}
		began := time.Now()
		for range 600 {
			attempt(t, gate, freq.Reply{Header: cached})
			time.Sleep(time.Millisecond)
		}
		assert.InDelta(t, 60, time.Since(began).Seconds(), 1, "a full bucket, and a minute's refill")
	})
}

func TestEachGateOfAQuotaHasItsOwnPushback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, pushbacks := range [][2]time.Duration{{time.Second, time.Hour}, {time.Hour, time.Second}} {
			for _, reply := range []freq.Reply{{Throttled: true, RetryAfter: time.Minute}, {Header: counts(10, 0, time.Minute)}} {
				var gate *freq.Gate
				limiter, rule := freq.New(), quotaOf(0, 0)
				for _, rule.Pushback = range pushbacks {
					var err error
					gate, err = limiter.Gate(rule)
					require.NoError(t, err)
				}
				attempt(t, gate, reply)
				assert.Equal(t, min(time.Minute, rule.Pushback), waitAt(t, gate))
			}
		}
	})
}

func TestLowCallsAloneUseNearlyAllOfAQuota(t *testing.T) {
	for _, rule := range []freq.Rule{quotaOf(500, time.Second), quotaOf(500, time.Minute), quotaOf(2000, time.Hour)} {
		synctest.Test(t, func(t *testing.T) {
			const periods = 40
			gate := quotaGate(t, rule)
			ctx, cancel := context.WithTimeout(freq.WithPriority(t.Context(), freq.Low), periods*rule.Period)
			defer cancel()
			var passed atomic.Int64
			var wg sync.WaitGroup
			for i := range uint64(16) {
				random := rand.New(rand.NewPCG(i, 0))
				wg.Go(func() {
					for permit, err := gate.Acquire(ctx, freq.Terms{}); err == nil; permit, err = gate.Acquire(ctx, freq.Terms{}) {
						passed.Add(1)
						time.Sleep(time.Millisecond + time.Duration(random.Int64N(2e6)))
						permit.Finish(ctx, freq.Reply{})
					}
				})
			}
			wg.Wait()
			used := float64(passed.Load()) / float64(periods*rule.Limit)
			t.Logf("%d/%v: %.1f%% used", rule.Limit, rule.Period, 100*used)
			assert.GreaterOrEqual(t, used, 0.945)
		})
	}
}
