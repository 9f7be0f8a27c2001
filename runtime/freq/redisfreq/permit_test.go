package redisfreq

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

// These are run by TestConformance, on every backend and in every mode.

func acquire(t *testing.T, gate *freq.Gate, charges ...freq.Charge) *freq.Permit {
	t.Helper()
	permit, err := gate.Acquire(t.Context(), freq.Terms{}, charges...)
	require.NoError(t, err)
	return &permit
}

func conformToSettling(t *testing.T, gateOf gateFunc) {
	for _, rule := range []freq.Rule{{Name: "window"}, {Name: "bucket", Smooth: true, Burst: 100}} {
		rule.Limit, rule.Period = 100, 100*time.Second
		gate := gateOf(rule)
		first, second := acquire(t, gate, freq.Cost(60)), acquire(t, gate, freq.Cost(40))
		mustRefuse(t, gate)
		first.Settle(t.Context(), rule.Name, 10)
		first.Settle(t.Context(), rule.Name, -5)
		first.Settle(t.Context(), "other", 1)
		second.Settle(t.Context(), rule.Name, 0)
		second.Settle(t.Context(), rule.Name, 0)
		third := acquire(t, gate, freq.Cost(90))
		require.Equal(t, 100, third.Decision.Count)

		third.Settle(t.Context(), rule.Name, 120)
		want := map[bool]time.Duration{false: 130 * time.Second, true: 31 * time.Second}[rule.Smooth]
		require.Equal(t, freq.LimitError{Rule: rule.Name, RetryAfter: want}, mustRefuse(t, gate), "a debt is no pause")
		time.Sleep(want)

		acquire(t, gate).Settle(t.Context(), rule.Name, 1<<62)
		wait := mustRefuse(t, gate).RetryAfter
		require.LessOrEqual(t, wait, 2*rule.Period, "an absurd cost holds calls up for one more period")
		time.Sleep(wait)
		mustPass(t, gate)
	}
}

func conformToInflight(t *testing.T, gateOf gateFunc) {
	gate := gateOf(freq.Rule{Name: "call", Inflight: 2}, freq.Rule{Name: "stream", Inflight: 2, Hold: true})
	first, second := acquire(t, gate), acquire(t, gate)
	time.Sleep(time.Minute)
	require.Equal(t, "call", mustRefuse(t, gate).Rule)
	first.Finish(t.Context(), freq.Reply{})
	require.Equal(t, "stream", mustRefuse(t, gate).Rule)
	first.Release()
	first.Release()
	third := acquire(t, gate)
	mustRefuse(t, gate)
	second.Cancel()
	third.Release()
	for range 20 {
		acquire(t, gate, freq.Cost(2), freq.Cost(2)).Release()
	}
}

// everyMinute is a calendar that holds in a bubble and on its Redis, a century later.
type everyMinute struct{ ahead time.Duration }

func (c everyMinute) Next(t time.Time) time.Time {
	if t.Year() < 2050 {
		t = t.Add(c.ahead)
	}
	return t.Truncate(time.Minute).Add(time.Minute)
}

func (everyMinute) String() string { return "every minute" }

func TestWindowsFollowACalendar(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		rule := freq.Rule{Name: "r", Limit: 2, Period: time.Second, Mode: freq.Cluster, Reset: everyMinute{}}
		local := newGate(t, freq.New(), rule)
		rule.Reset = everyMinute{time.Until(bubbleClock())}
		shared, _ := f.gate(0, rule)
		time.Sleep(45 * time.Second)
		for _, wait := range []time.Duration{15 * time.Second, time.Minute} {
			for _, gate := range []*freq.Gate{local, shared} {
				require.Equal(t, "YY", trace(t, gate, 2))
				require.Equal(t, wait, mustRefuse(t, gate).RetryAfter)
			}
			time.Sleep(wait)
		}
	})
}

func TestInflightAcrossProcesses(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		rule := freq.Rule{Name: "r", Inflight: 3, Mode: freq.Cluster, Wait: freq.Forever}
		holder, link := f.gate(2*ms, rule)
		other, _ := f.gate(2*ms, rule)
		permits := []*freq.Permit{acquire(t, holder), acquire(t, holder), acquire(t, holder)}
		defer permits[1].Release()
		defer permits[2].Release()

		time.AfterFunc(time.Minute, permits[0].Release)
		mine := acquire(t, other)
		defer mine.Release()
		assert.InDelta(t, time.Minute+30*ms, mine.Decision.Wait, float64(30*ms), "a living process keeps its permits")

		link.down.Store(true)
		orphaned := acquire(t, other, freq.Cost(2))
		defer orphaned.Release()
		assert.InDelta(t, 8500*ms, orphaned.Decision.Wait, float64(1600*ms), "a dead one's lapse within ten seconds")
		synctest.Wait()
	})
}
