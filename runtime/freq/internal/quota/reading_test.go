package quota

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

func TestWhenToAskAgainWithNoReset(t *testing.T) {
	spent := says(1, 0, header.Unknown)
	for name, c := range map[string]struct {
		limit, period int64
		reply         step.Update
		seconds       float64
	}{
		"by the rule's own count": {100, minute, spent, 60.4},
		"by the stated period":    {100, minute, withPeriod(spent, 10*time.Second), 10},
		"with nothing to go by":   {0, 0, spent, 1},
	} {
		k := newKey(t, c.limit, c.period)
		k.call(c.reply)
		assert.InDelta(t, c.seconds, k.wait(1).Seconds(), 0.1, name)
	}
}

func TestAStatedRateMayBeAWindow(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(withPeriod(says(10, header.Unknown, header.Unknown), time.Minute))
	sent := k.drain(0)
	k.now += 50 * second
	assert.LessOrEqual(t, sent+k.drain(0), 10)
}

func TestACountOutranksAStatedRate(t *testing.T) {
	k := newKey(t, 0, 0)
	first, last := k.send(1), k.send(1)
	k.now += millisecond
	k.finish(first, withPeriod(says(100, header.Unknown, header.Unknown), time.Minute))
	k.finish(last, says(100, 3, time.Minute))
	assert.LessOrEqual(t, k.drain(0), 3)
}

func TestAReplyWithNoCountUsesUpWhatIsLeft(t *testing.T) {
	for name, reply := range map[string]step.Update{
		"no report":     {},
		"a limit alone": says(100, header.Unknown, header.Unknown),
	} {
		k := newKey(t, 0, 0)
		k.call(says(100, 5, time.Minute))
		k.call(reply)
		k.call(reply)
		reply.Throttled = true // which the server does not count
		k.call(reply)
		k.now += second
		assert.InDelta(t, 3, k.usage(&k.rule, k.now).Room, 0, name)
	}
}

func TestACostAboveTheServersLimitGoesWhenAllIsLeft(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 100, time.Minute))
	assert.Zero(t, k.wait(150))
}

func TestLowCallsLeaveRoomInTheServersWindow(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 99, time.Minute))
	assert.InDelta(t, 60, k.drain(-1), 1)
	assert.InDelta(t, 39, k.drain(0), 1)
}

func TestALargeCostWaitsPastASlidingWindowsReset(t *testing.T) {
	for refill, seconds := range map[header.Refill]float64{header.Window: 1, header.Sliding: 30, header.Unstated: 30} {
		k := newKey(t, 0, 0)
		k.call(saysExactly(refill, 100, 1, time.Minute))
		k.now += 59 * second
		k.call(saysExactly(refill, 100, 0, time.Second))
		assert.InDelta(t, seconds, k.wait(51).Seconds(), 0.1, refill)
	}
}

func TestUnansweredProbesKeepToTheServersRate(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(10, 0, time.Minute))
	k.now += minute
	k.send(1)
	assert.Equal(t, 6*time.Second, k.wait(1))
}

func TestCallsInFlightMayYetShowRoom(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 5, time.Minute))
	ticket := k.send(5)
	assert.Less(t, k.wait(1), 10*time.Millisecond)
	k.finish(ticket, step.Update{})
	assert.Equal(t, time.Minute, k.wait(1))
}

func TestCallsThatOvertookANewWindowsReadingStillCount(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 5, time.Second))
	k.now += second
	slow := k.send(1)
	k.call(step.Update{})
	k.call(step.Update{})
	k.finish(slow, says(100, 99, time.Minute))
	assert.Equal(t, 97, k.drain(0))
}

func TestOnlyAShortWindowEndsAtItsEarliestRoundedReset(t *testing.T) {
	for reset, want := range map[time.Duration]time.Duration{time.Second: 400 * time.Millisecond, time.Minute: time.Minute} {
		k := newKey(t, 0, 0)
		k.call(says(10, 1, reset))
		k.now += 589 * millisecond
		k.call(says(10, 0, reset))
		assert.Equal(t, want, k.wait(1))
	}
}

func TestAHigherTierAppliesBeforeTheReset(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 5, time.Hour))
	k.now += second
	k.call(says(5000, 4000, time.Hour))
	assert.Equal(t, 4000, k.drain(0))
}

func TestABucketDoesNotRefillFromASlowReply(t *testing.T) {
	k := newKey(t, 0, 0)
	empty := saysExactly(header.Bucket, 100, 0, 100*time.Second)
	slow := k.send(1)
	k.now += 10 * second
	k.call(empty)
	k.finish(slow, empty)
	assert.Zero(t, k.drain(0))
}

func TestACancelledCallGoesBackIntoTheServersBucket(t *testing.T) {
	k := newKey(t, 0, 0)
	before := k.send(20)
	k.call(saysExactly(header.Bucket, 100, 50, time.Hour))
	room := k.usage(&k.rule, k.now).Room
	k.cancelCall(k.send(10))
	assert.InDelta(t, room, k.usage(&k.rule, k.now).Room, 0)
	k.cancelCall(before)
	assert.LessOrEqual(t, k.usage(&k.rule, k.now).Room, 50.0)
}

func TestAReadingCoversSlowCallsThatWereSentWellBefore(t *testing.T) {
	k := newKey(t, 0, 0)
	for range 100 {
		k.now += 10 * millisecond
		k.send(1)
	}
	k.call(says(1000, 500, time.Minute))
	assert.InDelta(t, 485, k.drain(0), 10, "all but those of the last margin or two")
}
