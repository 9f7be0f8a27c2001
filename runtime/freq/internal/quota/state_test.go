package quota

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

func (k *key) cancelCall(ticket step.Ticket) {
	k.update(&k.rule, k.now, &step.Update{Kind: step.Cancel, Ticket: ticket})
}

func nextMidnight(t time.Time) time.Time { return t.Truncate(24 * time.Hour).Add(24 * time.Hour) }

func TestAFullBucketGainsNothingUntilTheCallHasArrived(t *testing.T) {
	k := newKey(t, 60, minute)
	k.rule.Burst = 5
	k.send(5)
	assert.InDelta(t, second+k.latency.margin(minute), int64(k.wait(1)), 10)
}

func TestAThrottleShowsTheBurstToBeSpent(t *testing.T) {
	k := newKey(t, 60, minute)
	k.rule.Burst = 10
	k.call(throttle)
	k.now += 3 * second
	k.call(step.Update{})
	assert.Equal(t, 1, k.drain(0))
}

func TestASettledCostMayHaveBeenChargedAtTheEnd(t *testing.T) {
	k := newKey(t, 1000, minute)
	k.rule.Burst = 1000
	k.call(step.Update{})
	k.now += second
	ticket := k.send(500)
	k.now += 40 * second // long enough to earn it all again
	k.settleAt(k.finish(ticket, step.Update{}), 400)
	assert.Equal(t, 600, k.drain(0))
}

func TestALowerLimitMakesNoDebt(t *testing.T) {
	k := newKey(t, 1000, minute)
	k.send(1000)
	k.rule = k.rule.withRate(step.Rate{Limit: 10, Period: minute})
	assert.InDelta(t, 60, k.wait(1).Seconds(), 1)
}

func TestARefundFromBeforeAKeyWasDroppedFreesNothing(t *testing.T) {
	k := newKey(t, 100, minute)
	early := k.send(100)
	k.now, k.state = k.now+hour, state{}
	k.send(100)
	k.cancelCall(early)
	k.now += 30 * second
	assert.Zero(t, k.drain(0))
}

func TestAPauseHoldsUntilAReset(t *testing.T) {
	k := newKey(t, 10, minute)
	early := k.send(10)
	for _, span := range []int64{hour, second} {
		k.update(&k.rule, k.now, &step.Update{Kind: step.Pause, Span: span})
	}
	verdict, _ := k.take(&k.rule, k.now, step.Ask{Cost: 1}, 0)
	assert.Equal(t, step.Verdict{Outcome: step.Paused, Count: 10, Wait: hour}, verdict)

	k.now += second
	k.update(&k.rule, k.now, &step.Update{Kind: step.Reset})
	k.finish(early, step.Update{Throttled: true, Span: hour})
	k.settleAt(early, 15)
	assert.Equal(t, 10, k.drain(0), "the calls from before it are forgotten too")
}

func TestACallThatWasCountedElsewhereStillReportsItsThrottle(t *testing.T) {
	k := newKey(t, 10, minute)
	k.send(4)
	k.update(&k.rule, k.now, &step.Update{
		Kind: step.Finish, Ticket: step.Ticket{Cost: 3, Open: 3}, Latency: millisecond, Throttled: true, Span: 5 * second,
	})
	usage := k.usage(&k.rule, k.now)
	assert.Equal(t, 5*second, usage.Paused)
	assert.EqualValues(t, 4, usage.Used, "it has nothing here to give back")
}

func TestOnlyABusyKeyFarFromItsLimitSkipsReplies(t *testing.T) {
	for _, sampled := range []bool{false, true} {
		k := newKey(t, 1000, second)
		k.rule.Sampled = sampled
		for used := range 1000 {
			skips := sampled && used > latencyMemory && used < 500
			require.Equal(t, skips, k.send(1).Open == 0, "with %d used", used)
		}
	}
}

func TestReservedPermitsKeepTheirPlacesInTheSpacing(t *testing.T) {
	k := newKey(t, 60, minute)
	k.rule.Smooth = true
	k.send(1)
	verdict, _ := k.take(&k.rule, k.now, step.Ask{Cost: 1}, 2)
	assert.InDelta(t, 3*second, verdict.Wait, 10)
}

func TestUsageTellsHowPermitsComeBack(t *testing.T) {
	for name, c := range map[string]struct {
		burst         int64
		smooth        bool
		used, spacing int64
	}{
		"window": {0, false, 30, 0},
		"smooth": {0, true, 30, second},
		"bucket": {60, false, 21, second},
	} {
		k := newKey(t, 60, minute)
		k.rule.Burst, k.rule.Smooth = c.burst, c.smooth
		k.send(30)
		usage := k.usage(&k.rule, k.now+10*second)
		assert.Equal(t, c.used, usage.Used, name)
		assert.InDelta(t, c.spacing, usage.Spacing, 10, name)
		assert.Zero(t, usage.Learned, name)
	}
}

func TestAKeyIsKeptWhileItHasSomethingToRemember(t *testing.T) {
	for name, c := range map[string]struct {
		limit, period int64
		use           func(*key)
		seconds       float64
	}{
		"nothing":  {0, 0, func(k *key) { k.call(step.Update{}) }, 1},
		"a window": {100, minute, func(k *key) { k.send(1) }, 60},
		"a debt":   {100, minute, func(k *key) { k.settleAt(k.send(1), 300) }, 180},
		"a pace":   {0, 0, func(k *key) { k.paceAt(10); k.call(step.Update{}) }, 600},
		"a slow call in flight": {0, 0, func(k *key) {
			first := k.send(1)
			k.now += 20 * second
			k.finish(first, step.Update{})
			k.send(1)
		}, 40},
	} {
		k := newKey(t, c.limit, c.period)
		c.use(k)
		assert.InDelta(t, c.seconds, time.Duration(k.expiry(&k.rule)-k.now).Seconds(), 0.5, name)
	}
}

func TestACallThatNeverReturnsIsNotInFlightForGood(t *testing.T) {
	k := newKey(t, 0, 0)
	lost := k.send(100)
	k.now += 40 * second
	slow := k.send(10)
	k.now += 40 * second
	k.send(1)
	assert.EqualValues(t, 11, k.traffic.inFlight())
	k.cancelCall(lost)
	assert.EqualValues(t, 11, k.traffic.inFlight(), "it is not taken off twice")
	k.cancelCall(slow)
	assert.EqualValues(t, 1, k.traffic.inFlight())
	k.now += 70 * second
	k.send(2)
	assert.EqualValues(t, 2, k.traffic.inFlight())
}

func TestTheMarginThatAThrottleAddsFades(t *testing.T) {
	k := newKey(t, 10, second)
	k.run(9, 0)
	k.refuse(1)
	extra := k.latency.extra
	require.Positive(t, extra)
	k.run(10*32, 0)
	assert.InEpsilon(t, extra/3, k.latency.extra, 0.2)
}

func TestACounterInMemoryReadsTheCalendarByTheWallClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(nextMidnight(time.Now())) - time.Hour)
		rule := Rule{Rate: step.Rate{Limit: 1, Period: 24 * hour}, Pushback: hour, NextReset: nextMidnight}
		c := rule.NewCounter()
		c.Take(rule.Rate, second, step.Ask{Cost: 1})
		verdict, _ := c.Take(rule.Rate, second, step.Ask{Cost: 1})
		assert.InDelta(t, 3600, time.Duration(verdict.Wait).Seconds(), 2)
	})
}
