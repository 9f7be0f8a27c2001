package quota

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

func TestWhatIsLeftIsNotOverdrawn(t *testing.T) {
	k := newKey(t, 0, 0)
	k.send(3) // still in flight, so the server may not have seen it
	k.call(says(100, 10, time.Minute))
	assert.Equal(t, 7, k.drain(0))
}

func TestALateReplyRestoresNothing(t *testing.T) {
	for _, refill := range []header.Refill{header.Unstated, header.Bucket} {
		k := newKey(t, 0, 0)
		first, second := k.send(1), k.send(1)
		late, last := says(100, 50, 30*time.Minute), says(100, 0, time.Hour)
		late.Reading.Refill, last.Reading.Refill = refill, refill
		k.now += millisecond
		k.finish(second, last)
		k.finish(first, late)
		assert.Greater(t, k.wait(1), 30*time.Second)
	}
}

func TestAReplyFromAnEarlierWindowStallsNothing(t *testing.T) {
	k := newKey(t, 0, 0)
	slow := k.send(1)
	k.now += 30 * second
	k.call(says(100, 99, time.Minute))
	k.finish(slow, says(100, 0, 5*time.Second))
	assert.Equal(t, 99, k.drain(0))
}

func TestTheLowerOfTwoInterleavedCountersHolds(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(5000, 3, 10*time.Minute))
	k.call(says(5000, 4000, 40*time.Minute))
	assert.Equal(t, 2, k.drain(0))
}

// Its low count would also look like the work of others, and slow the key for minutes.
func TestASlowReplyFromTheLastWindowIsIgnored(t *testing.T) {
	for name, c := range map[string]struct{ before, after int64 }{
		"overtaken":       {50 * millisecond, 0},
		"a window behind": {second, minute},
	} {
		k := newKey(t, 0, 0)
		slow := k.send(1)
		k.now += c.before
		k.call(saysExactly(header.Unstated, 1000, 999, time.Minute))
		k.now += c.after
		k.finish(slow, saysExactly(header.Unstated, 1000, 3, 20*time.Millisecond))
		assert.GreaterOrEqual(t, k.drain(0), 999, name)
	}
}

func TestACallWithNoAnswerMayHaveBeenCharged(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 5, time.Minute))
	k.update(&k.rule, k.now, &step.Update{Kind: step.Finish, Ticket: k.send(2), Latency: -1})
	assert.Equal(t, 3, k.drain(0))
}

func TestResetIsReadAsAWindowsEndOrABucketsRefill(t *testing.T) {
	window, bucket := newKey(t, 0, 0), newKey(t, 0, 0)
	for used := int64(1); used <= 3600; used++ {
		window.call(says(3600, 3600-used, time.Hour-time.Duration(window.now-hour)))
		bucket.now += int64(bucket.wait(1))
		bucket.call(says(3600, 3600-used, time.Duration(used)*time.Second))
	}
	assert.Greater(t, window.wait(1), 59*time.Minute)
	assert.InDelta(t, 1, bucket.wait(1).Seconds(), 0.5)
}

func TestAfterTheResetOneCallAsks(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 0, 20*time.Second))
	k.now += 20 * second
	probe := k.send(1)
	assert.Positive(t, k.wait(1))
	k.finish(probe, says(100, 99, time.Minute))
	assert.Equal(t, 99, k.drain(0))
}

func TestAnIdleWindowIsWholeAgain(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(100, 99, time.Minute))
	k.now += 61 * second
	assert.Equal(t, 100, k.drain(0))
}

func TestTheServersLimitReplacesTheRulesOnlyForTheSamePeriod(t *testing.T) {
	for _, c := range []struct {
		limit int64
		reset time.Duration
		want  int
	}{
		{500, time.Minute, 499},
		{20, time.Minute, 19},
		{500, time.Hour, 99},
		{20, time.Hour, 19},
		{1 << 40, time.Minute, 99}, // absurd
	} {
		k := newKey(t, 100, minute)
		k.call(says(c.limit, c.limit-1, c.reset))
		assert.Equal(t, c.want, k.drain(0), c)

		k.now += 3 * hour
		assert.Equal(t, 100, k.drain(0), "no report lasts for good")
	}
}

func TestAnOperatorsRateIsNotReplaced(t *testing.T) {
	k := newKey(t, 100, minute)
	k.call(says(500, 499, time.Minute))
	k.rule = k.rule.withRate(step.Rate{Limit: 10, Period: minute})
	assert.Equal(t, 9, k.drain(0))
}

func TestAHiddenLimitIsLearned(t *testing.T) {
	k := newKey(t, 0, 0)
	refusal := says(5000, 4000, time.Hour)
	refusal.Throttled = true
	for range 2 {
		for range 10 {
			k.now += int64(k.wait(1))
			k.call(says(5000, 4000, time.Hour))
		}
		k.call(refusal)
		assert.Less(t, k.wait(1), time.Second)
	}
	assert.Positive(t, k.usage(&k.rule, k.now).Learned)
}

func TestAStatedRateWithNoReset(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(step.Update{Reported: true, Reading: header.Reading{Limit: 10, Remaining: header.Unknown, Reset: header.Unknown, Period: time.Second}})
	assert.InDelta(t, 9, k.drain(0), 1)
	assert.Less(t, k.wait(1), 1200*time.Millisecond)
}

func TestASpentBucketIsKnownFromItsFirstReply(t *testing.T) {
	told, hinted := newKey(t, 3600, hour), newKey(t, 0, 0)
	told.rule.Burst = 3600
	refusal := says(3600, 0, time.Hour)
	refusal.Throttled = true
	told.call(refusal)
	refusal.Span = second
	hinted.call(refusal)
	assert.Less(t, told.wait(1), 5*time.Second)
	assert.Less(t, hinted.wait(1), 5*time.Second)
}

func TestASlidingWindowsNextResetIsNoRefill(t *testing.T) {
	k := newKey(t, 0, 0)
	k.call(says(600, 34, time.Second)) // rounded up; the oldest call expires at once
	k.now += 400 * millisecond
	k.call(says(600, 21, 3*time.Second))
	assert.False(t, k.report.isBucket())
}
