package freq_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestAnUnknownRuleCannotBeResetOrRead(t *testing.T) {
	limiter := freq.New()
	assert.ErrorContains(t, limiter.Reset(t.Context(), "typo"), `has no rule "typo"`)
	_, err := limiter.Usage(t.Context(), "typo")
	assert.ErrorContains(t, err, `has no rule "typo"`)
}

func TestTheRateOfAnInflightRuleHasNoPeriod(t *testing.T) {
	limiter := freq.New()
	g := gate(t, limiter, freq.Rule{Name: "r", Inflight: 1})
	pass(t, g)
	require.NoError(t, limiter.SetRate(t.Context(), "r", freq.Rate{Limit: 3}))
	assert.Equal(t, "YY.", trace(t, g, 3, 0))
	assert.ErrorContains(t, limiter.SetRate(t.Context(), "r", freq.Rate{Limit: -1}), "want a positive count")
	assert.Error(t, limiter.SetRate(t.Context(), "r", freq.Rate{Limit: 3, Period: time.Second}))
}

func TestSettingTheSameRateAgainIsNoChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := freq.New()
		var changes atomic.Int64
		defer gate(t, limiter, freq.Rule{Name: "r", Limit: 1, Period: time.Hour}).OnChange(func(_, _ string) { changes.Add(1) })()
		for range 3 {
			require.NoError(t, limiter.SetRate(t.Context(), "r", freq.Rate{Limit: 2, Period: time.Hour}))
		}
		synctest.Wait()
		assert.Equal(t, int64(1), changes.Load())
	})
}

func TestAFullLimiterKeepsNoRateOrPauseForANewKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := freq.New(freq.WithMaxKeys(1))
		g := gate(t, limiter, freq.Rule{Name: "r", Limit: 2, Period: time.Hour, Pushback: time.Hour})
		pass(t, g, freq.Key("ada"))
		assert.ErrorIs(t, limiter.SetRate(t.Context(), "r", freq.Rate{Limit: 5, Period: time.Hour}, "bob"), freq.ErrTooManyKeys)
		g.Pause(t.Context(), time.Hour, freq.Key("bob"))
		assert.ErrorIs(t, refused(t, g, freq.Key("bob")).Err, freq.ErrTooManyKeys)
		pass(t, g, freq.Key("ada"))
	})
}

func TestUsageGivesALearnedPaceInAPeriodThatSuitsIt(t *testing.T) {
	for hint, want := range map[time.Duration]freq.Rate{
		100 * ms:          {Limit: 100, Period: time.Second},
		10 * time.Second:  {Limit: 60, Period: time.Minute},
		150 * time.Second: {Limit: 240, Period: time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			limiter := freq.New()
			g := gate(t, limiter, quotaOf(0, 0))
			for range 2 {
				for range 4 {
					attempt(t, g, freq.Reply{})
				}
				attempt(t, g, freq.Reply{Throttled: true, RetryAfter: hint})
			}
			usage, err := limiter.Usage(t.Context(), "quota")
			require.NoError(t, err)
			assert.Equal(t, want.Period, usage.Learned.Period)
			assert.InEpsilon(t, want.Limit, usage.Learned.Limit, 0.25)
		})
	}
}
