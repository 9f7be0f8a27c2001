package quota

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

// saysExactly is says with a reset that is right to the millisecond.
func saysExactly(refill header.Refill, limit, remaining int64, reset time.Duration) step.Update {
	u := says(limit, remaining, reset)
	u.Reading.Refill, u.Reading.ResetError = refill, time.Millisecond
	return u
}

func withPeriod(u step.Update, period time.Duration) step.Update {
	u.Reading.Period = period
	return u
}

func TestABucketIsKnownAsOneUntilReadingsSayOtherwise(t *testing.T) {
	for name, c := range map[string]struct {
		next   step.Update
		bucket bool
	}{
		"the reset recedes further": {saysExactly(header.Unstated, 100, 50, 50*time.Second), true},
		"a reply has no reset":      {saysExactly(header.Unstated, 100, 50, header.Unknown), true},
		"the reset draws nearer":    {saysExactly(header.Unstated, 100, 50, 9*time.Second), false},
		"the limit is another":      {saysExactly(header.Unstated, 5000, 50, 50*time.Second), false},
	} {
		k := newKey(t, 0, 0)
		k.call(saysExactly(header.Unstated, 100, 98, 2*time.Second))
		k.call(saysExactly(header.Unstated, 100, 90, 10*time.Second))
		require.True(t, k.report.isBucket())
		k.now += 200 * millisecond
		k.call(c.next)
		assert.Equal(t, c.bucket, k.report.isBucket(), name)
	}
}

func TestABucketsPeriodIsTheTimeItTakesToFill(t *testing.T) {
	k := newKey(t, 100, minute)
	limit := func() int64 { return k.usage(&k.rule, k.now).Rate.Limit }
	k.call(saysExactly(header.Bucket, 600, 599, 100*time.Millisecond))
	assert.EqualValues(t, 600, limit(), "it fills in the rule's period")
	k.call(saysExactly(header.Bucket, 600, 598, 110*time.Millisecond))
	assert.EqualValues(t, 600, limit(), "two missing permits are too few to measure by")
	k.call(saysExactly(header.Bucket, 600, 300, 30*time.Minute))
	assert.EqualValues(t, 100, limit(), "it fills in an hour, so it is another quota")
}

func TestABucketsRateComesFromTheBestSource(t *testing.T) {
	for name, c := range map[string]struct {
		limit     int64 // the rule's, a second
		reply     step.Update
		perSecond float64
	}{
		"the reset":         {5, withPeriod(saysExactly(header.Bucket, 120, 0, 6*time.Second), 10*time.Second), 20},
		"the stated period": {5, withPeriod(saysExactly(header.Bucket, 120, 0, header.Unknown), 10*time.Second), 12},
		"the rule":          {5, saysExactly(header.Bucket, 120, 0, header.Unknown), 5},
		"a minute":          {0, saysExactly(header.Bucket, 120, 0, header.Unknown), 2},
	} {
		k := newKey(t, c.limit, min(c.limit, 1)*second)
		k.call(c.reply)
		assert.InEpsilon(t, 3/c.perSecond, (k.wait(4) - k.wait(1)).Seconds(), 0.01, name)
	}
}

func TestRoomIsLeftForOthersWhoSpendTheQuota(t *testing.T) {
	for name, c := range map[string]struct {
		refill      header.Refill
		first, then int64
		want        int
	}{
		"alone in a window":              {header.Window, 91, 90, 90},
		"an eighth of a shared window":   {header.Window, 600, 90, 10},
		"not the end of a shared window": {header.Window, 600, 10, 0},
		"alone in a bucket":              {header.Bucket, 91, 90, 89},
		"32 calls short in a shared one": {header.Bucket, 600, 90, 57},
	} {
		k := newKey(t, 0, 0)
		k.call(saysExactly(c.refill, 640, c.first, time.Hour))
		k.call(saysExactly(c.refill, 640, c.then, time.Hour))
		assert.Equal(t, c.want, k.drain(0), name)
	}
}

// In a short window one stray reply can look like others at work, and must not slow the key for minutes.
func TestOthersAreForgottenAfterTenPeriods(t *testing.T) {
	for periods, want := range map[int]int{5: 78, 12: 639} {
		k := newKey(t, 0, 0)
		k.call(saysExactly(header.Window, 640, 639, time.Second))
		k.call(saysExactly(header.Window, 640, 90, time.Second))
		k.now += int64(periods) * second
		k.call(saysExactly(header.Window, 640, 639, time.Second))
		assert.Equal(t, want, k.drain(0), periods)
	}
}
