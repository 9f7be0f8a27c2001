package quota

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// run makes n calls that are accepted, each at least gap after the one before.
func (k *key) run(n int, gap int64) {
	k.Helper()
	for range n {
		k.now += max(int64(k.wait(1)), gap-11*millisecond)
		k.call(step.Update{})
	}
}

// refuse makes n calls that are throttled, each as soon as it may go.
func (k *key) refuse(n int) {
	k.Helper()
	for range n {
		k.now += int64(k.wait(1))
		k.call(throttle)
	}
}

// paceAt puts the key at the start of a curve through the given calls a second.
func (k *key) paceAt(perSecond float64) {
	k.pace.ceiling, k.pace.plateau, k.pace.start = perSecond/1e9, plateauCalls, k.pace.spent
}

// learned returns the pace in calls a second.
func (k *key) learned() float64 { return k.usage(&k.rule, k.now).Learned * 1e9 }

func TestTheFirstPaceIsWhatTheServerAccepted(t *testing.T) {
	k := newKey(t, 0, 0)
	k.run(107, 100*millisecond)
	k.refuse(minThrottles)
	assert.InDelta(t, 10, k.learned(), 0.5)

	usage := k.usage(&k.rule, k.now)
	assert.InDelta(t, 10, usage.Room, 0.5, "what the next second allows")
	assert.GreaterOrEqual(t, usage.Fullness, nearlyFull)
}

func TestIdleTimeHardlyLowersThePace(t *testing.T) {
	k := newKey(t, 0, 0)
	k.run(1, 0)
	k.now += 10 * minute
	k.run(107, 100*millisecond)
	k.refuse(minThrottles)
	assert.InDelta(t, 8.5, k.learned(), 1.5)
}

func TestAProcessesFirstThrottleIsNoRepeat(t *testing.T) {
	k := newKey(t, 100, second)
	k.now = second // the limiter's clock has only just started
	k.refuse(1)
	assert.Zero(t, k.learned())
}

func TestOneStreakTakesAtMostFortyPercentOffAKnownRate(t *testing.T) {
	k := newKey(t, 100, second)
	for range 2 {
		k.run(5, second)
		k.refuse(1)
	}
	assert.InDelta(t, 60, k.learned(), 2)
}

func TestSpacingFollowsTheTrueCost(t *testing.T) {
	for cost, seconds := range map[int64]float64{0: 0, 4: 4, 20: 20} {
		k := newKey(t, 60, minute)
		k.rule.Smooth = true
		k.settleAt(k.send(10), cost)
		assert.InDelta(t, seconds, k.wait(1).Seconds(), 0.001, cost)
	}
}

func TestOneAbsurdCostDoesNotEndThePace(t *testing.T) {
	k := newKey(t, 0, 0)
	k.paceAt(10)
	k.settleAt(k.call(step.Update{}), 1e9)
	assert.InDelta(t, 10, k.learned(), 0.5)
}

func TestAPacedKeyPausesForAtLeastOneCall(t *testing.T) {
	k := newKey(t, 0, 0)
	k.paceAt(2)
	k.refuse(1)
	assert.InDelta(t, 500*millisecond, k.usage(&k.rule, k.now).Paused, 10)
}

func TestOnlyALaterCallThatIsAcceptedEndsAStreak(t *testing.T) {
	for name, end := range map[string]func(k *key, early step.Ticket){
		"it was sent before": func(k *key, early step.Ticket) { k.finish(early, step.Update{}) },
		"it got no answer": func(k *key, _ step.Ticket) {
			k.now += int64(k.wait(1))
			k.update(&k.rule, k.now, &step.Update{Kind: step.Finish, Ticket: k.send(1), Latency: -1})
		},
	} {
		k := newKey(t, 1000, second)
		early := k.send(1)
		k.refuse(1)
		end(k, early)
		k.refuse(1)
		assert.Equal(t, 2*minBackoff, k.usage(&k.rule, k.now).Paused, name)
		assert.Zero(t, k.learned(), name)
	}
}

func TestAStragglerFromAStreakThatIsOverChangesNothing(t *testing.T) {
	k := newKey(t, 0, 0)
	straggler := k.send(1)
	k.run(100, 100*millisecond)
	k.refuse(minThrottles)
	k.run(50, 0)
	before := k.learned()
	k.finish(straggler, throttle)
	assert.InEpsilon(t, before, k.learned(), 0.001)
	assert.Zero(t, k.usage(&k.rule, k.now).Paused)
}

func TestStrayThrottlesOnlyPauseUntilThreeComeInARow(t *testing.T) {
	k := newKey(t, 0, 0)
	k.paceAt(50)
	stray := func(n int) {
		for range n {
			k.run(20, 0)
			k.now += int64(k.wait(1))
			k.call(step.Update{Throttled: true, Span: int64(5 * time.Second)})
		}
	}
	stray(maxFailedSlowdowns)
	ceiling := k.pace.ceiling
	stray(5)
	require.InEpsilon(t, ceiling, k.pace.ceiling, 1e-9)

	k.run(45, 0)
	before := k.learned()
	k.refuse(minThrottles)
	assert.Less(t, k.learned(), 0.95*before)
	assert.Greater(t, k.learned(), 0.8*before, "the strays' pauses are not held against the server's rate")
}

func TestWhatCountsAsASlowdownThatFailed(t *testing.T) {
	const soon, later, longAfter = 100 * millisecond, 5 * second, hour
	for name, c := range map[string]struct {
		paced, lastPrompt bool
		gap               int64 // from the last pause
		before, want      uint8
	}{
		"a throttle below the ceiling":       {true, false, later, 2, 3},
		"one right after the pause does not": {true, false, soon, 2, 2},
		"two such suggest an empty quota":    {true, true, soon, 2, 1},
		"strays go on without a pace":        {false, false, later, maxFailedSlowdowns, maxFailedSlowdowns + 1},
		"until they are forgotten":           {false, false, longAfter, maxFailedSlowdowns, 0},
	} {
		k := newKey(t, 100, second)
		if c.paced {
			k.paceAt(10)
		}
		k.pace.paused = k.now
		k.pace.streak = streak{began: k.now, last: k.now, prompt: c.lastPrompt, failedSlowdowns: c.before}
		k.now += c.gap
		k.refuse(1)
		assert.Equal(t, c.want, k.pace.streak.failedSlowdowns, name)
	}
}

func TestTheNextCurveAfterAStreakAtAHundredCallsASecond(t *testing.T) {
	for name, c := range map[string]struct {
		accepted         int64 // in the last 100 seconds
		climbed, lags    bool
		ceiling, seconds float64
	}{
		"a small step gets a whole plateau":      {9500, false, false, 95, 9},
		"a large step gets a short one":          {7000, false, false, 70, 3},
		"a slow climb ends just above the quota": {7000, true, false, 96, 9},
		"unless the server objects late":         {7000, true, true, 70, 3},
	} {
		origin, now := mark{at: hour}, hour+100*second
		p := pace{
			spent: c.accepted, origin: origin, recent: [2]mark{origin, origin}, paused: now,
			streak: streak{began: now, last: now, rate: 100 / 1e9, climbed: c.climbed, lags: c.lags},
		}
		p.estimate(&Rule{Pushback: hour}, 1, 0)
		assert.InDelta(t, c.ceiling, p.ceiling*1e9, 0.1, name)
		assert.InDelta(t, c.seconds, p.plateau/p.ceiling/1e9, 0.1, name)
	}
}
