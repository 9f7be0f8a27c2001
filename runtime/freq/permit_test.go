package freq_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestThePermitOfARefusedCallDoesNothing(t *testing.T) {
	g := gate(t, freq.New(), freq.Rule{Name: "r", Inflight: 1, Pushback: time.Hour})
	pass(t, g)
	permit, err := g.Acquire(t.Context(), freq.Terms{})
	require.ErrorIs(t, err, freq.ErrLimited)
	permit.Finish(t.Context(), freq.Reply{Throttled: true, RetryAfter: time.Hour})
	permit.Settle(t.Context(), "r", 5)
	permit.Cancel()
	permit.Release()
	assert.Equal(t, freq.LimitError{Rule: "r"}, refused(t, g))
}

func TestAReleasedKeyMakesRoomInAFullLimiterAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate(t, freq.New(freq.WithMaxKeys(1)), freq.Rule{Name: "r", Inflight: 1})
		pass(t, g, freq.Key("ada"))
		require.ErrorIs(t, refused(t, g, freq.Key("bob")).Err, freq.ErrTooManyKeys)
		g.Release(freq.Key("ada"))
		pass(t, g, freq.Key("bob"))
		g.Release(freq.Key("bob"))
	})
}

func TestAThrottleRefundsAQuotaOnceAndALimitNever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := freq.New()
		g := gate(t, limiter, freq.Rule{Name: "limit", Limit: 100, Period: time.Hour}, quotaOf(100, time.Hour))
		attempt(t, g, freq.Reply{}, freq.Cost(40), freq.Cost(40))
		attempt(t, g, freq.Reply{Throttled: true}, freq.Cost(10), freq.Cost(10)).Cancel()
		for rule, want := range map[string]int{"limit": 50, "quota": 40} {
			usage, err := limiter.Usage(t.Context(), rule)
			require.NoError(t, err)
			assert.Equal(t, want, usage.Used, rule)
		}
	})
}

func TestAQuotaOfUnknownSizeIsBlamedUnlessAnotherIsNearlySpent(t *testing.T) {
	for spent, blamed := range map[int]string{50: "auto", 90: "quota"} {
		synctest.Test(t, func(t *testing.T) {
			limiter := freq.New()
			g := gate(t, limiter, quotaOf(100, time.Hour), freq.Rule{Name: "auto", Quota: true})
			attempt(t, g, freq.Reply{Throttled: true, RetryAfter: time.Minute}, freq.Cost(spent))
			for _, rule := range limiter.Rules() {
				assert.Equal(t, rule.Name == blamed, waitAt(t, gate(t, limiter, rule)) > 0, "%s, with %d spent", rule.Name, spent)
			}
		})
	}
}

func TestAFollowFuncIsNotCalledWithoutHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := quotaOf(100, time.Hour)
		rule.Follow = freq.FollowFunc(func(http.Header) (freq.Report, bool) { return freq.Report{Reset: time.Hour}, true })
		g := quotaGate(t, rule)
		attempt(t, g, freq.Reply{Reports: map[string]freq.Report{"another": {}}})
		assert.Equal(t, 99, roomAt(t, g))
	})
}

func TestWhenCallsGoOnAfterAReportThatNothingIsLeft(t *testing.T) {
	for name, c := range map[string]struct {
		resets [2]time.Duration // of two replies, half a second apart
		want   time.Duration
	}{
		"with no reset, the rule's own count tells":      {want: time.Minute},
		"of resets in whole seconds, the earliest holds": {[2]time.Duration{2 * time.Second, 2 * time.Second}, 1500 * ms},
		"of exact resets, the latest holds":              {[2]time.Duration{2010 * ms, 2010 * ms}, 2010 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			rule := quotaOf(100, time.Minute)
			rule.Follow = freq.FollowReports()
			g := quotaGate(t, rule)
			attempt(t, g, freq.Reply{Reports: map[string]freq.Report{"quota": {Remaining: 1, Reset: c.resets[0]}}})
			time.Sleep(500 * ms)
			attempt(t, g, freq.Reply{Reports: map[string]freq.Report{"quota": {Remaining: 0, Reset: c.resets[1]}}})
			assert.InEpsilon(t, c.want, waitAt(t, g), 0.05, name)
		})
	}
}

func TestAQuotaAwaitsNoReplyToACallThatCameByTake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := quotaOf(100, time.Minute)
		rule.Follow, rule.Wait = freq.FollowReports(), freq.NoWait
		g := quotaGate(t, rule)
		attempt(t, g, freq.Reply{Reports: map[string]freq.Report{"quota": {Remaining: 1, Reset: time.Minute}}})
		pass(t, g)
		assert.Equal(t, time.Minute, refused(t, g).RetryAfter)
	})
}
