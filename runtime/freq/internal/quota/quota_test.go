package quota

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

const hour = 60 * minute

// A key is one counter and its clock.
type key struct {
	*testing.T
	rule Rule
	now  int64
	state
}

func newKey(t *testing.T, limit, period int64) *key {
	return &key{T: t, rule: Rule{Rate: step.Rate{Limit: limit, Period: period}, Pushback: hour}, now: hour}
}

func (k *key) wait(cost int64) time.Duration {
	verdict, _ := k.take(&k.rule, k.now, step.Ask{Cost: cost, Peek: true}, 0)
	return time.Duration(verdict.Wait)
}

func (k *key) send(cost int64) step.Ticket {
	k.Helper()
	verdict, ticket := k.take(&k.rule, k.now, step.Ask{Cost: cost}, 0)
	require.True(k, verdict.Allowed(), "told to wait %v", time.Duration(verdict.Wait))
	return ticket
}

// drain sends calls until one is refused, and at most 10,000.
func (k *key) drain(priority int8) (n int) {
	for ; n < 10_000; n++ {
		if verdict, _ := k.take(&k.rule, k.now, step.Ask{Cost: 1, Priority: priority}, 0); !verdict.Allowed() {
			break
		}
	}
	return n
}

func (k *key) finish(ticket step.Ticket, u step.Update) step.Ticket {
	u.Kind, u.Ticket, u.Latency = step.Finish, ticket, k.now-ticket.At
	k.update(&k.rule, k.now, &u)
	ticket.Open = 0
	return ticket
}

// call sends one call, whose reply comes 10 ms later.
func (k *key) call(u step.Update) step.Ticket {
	k.Helper()
	k.now += millisecond
	ticket := k.send(1)
	k.now += 10 * millisecond
	return k.finish(ticket, u)
}

func (k *key) settleAt(ticket step.Ticket, cost int64) {
	k.update(&k.rule, k.now, &step.Update{Kind: step.Settle, Ticket: ticket, Cost: cost})
}

func says(limit, remaining int64, reset time.Duration) step.Update {
	return step.Update{Reported: true, Reading: header.Reading{Limit: limit, Remaining: remaining, Reset: reset, ResetError: time.Second}}
}

var throttle = step.Update{Throttled: true}

func TestNoSpanOfThePeriodHoldsMoreThanTheLimit(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		k := newKey(t, 1+random.Int64N(500), millisecond<<random.IntN(20))
		k.rule.Smooth = seed%5 == 0
		var passed []mark
		for range 3000 {
			k.now += random.Int64N(k.rule.Period / (1 + k.rule.Limit/8))
			cost := 1 + random.Int64N(1+k.rule.Limit/10)
			verdict, ticket := k.take(&k.rule, k.now, step.Ask{Cost: cost, Priority: int8(random.IntN(3) - 1)}, 0)
			if !verdict.Allowed() {
				require.Positive(t, verdict.Wait)
				continue
			}
			switch random.IntN(4) {
			case 0:
				k.update(&k.rule, k.now, &step.Update{Kind: step.Cancel, Ticket: ticket})
				continue
			case 1:
				cost = 1 + random.Int64N(cost)
				k.settleAt(k.finish(ticket, step.Update{}), cost)
			}
			passed = append(passed, mark{k.now, cost})
			var sum int64
			for i := len(passed) - 1; i >= 0 && passed[i].at >= k.now-k.rule.Period; i-- {
				sum += passed[i].permits
			}
			require.LessOrEqual(t, sum, k.rule.Limit, "seed %d", seed)
			require.LessOrEqual(t, cap(k.window.entries), maxEntries)
		}
	}
}

func TestTheMarginFollowsLatencyAndGrowsWithThrottles(t *testing.T) {
	k := newKey(t, 100, second)
	for range 10 {
		k.call(step.Update{})
	}
	steady := k.latency.margin(second)
	assert.Less(t, steady, 10*millisecond)

	for i := range int64(80) {
		ticket := k.send(1)
		k.finish(ticket, step.Update{})
		k.latency.add(k.now, i%2*20*millisecond)
	}
	jittery := k.latency.margin(second)
	assert.Greater(t, jittery, 4*steady)

	k.call(throttle)
	assert.Greater(t, k.latency.margin(second), jittery)
}

func TestTheFirstCallsCountFromTheirReplies(t *testing.T) {
	k := newKey(t, 10, second)
	ticket := k.send(10)
	k.now += 300 * millisecond // a handshake
	k.finish(ticket, step.Update{})
	assert.GreaterOrEqual(t, k.wait(1), time.Second)
}

func TestABucketGivesItsBurstAndThenItsRate(t *testing.T) {
	k := newKey(t, 60, minute)
	k.rule.Burst = 5
	assert.Equal(t, 5, k.drain(0))
	assert.InDelta(t, 1.2, k.wait(1).Seconds(), 0.21)

	// A cost above the size waits for a full bucket, and leaves a debt.
	k.now += int64(k.wait(20))
	assert.InDelta(t, 5.2, float64(k.now-hour)/1e9, 0.21)
	k.send(20)
	assert.InDelta(t, 16.2, k.wait(1).Seconds(), 0.21)
}

func TestSmoothSpacesCalls(t *testing.T) {
	k := newKey(t, 60, minute)
	k.rule.Smooth = true
	assert.Equal(t, 1, k.drain(0))
	assert.Equal(t, time.Second, k.wait(1))
}

func TestACalendarWindow(t *testing.T) {
	k := newKey(t, 10, 24*hour)
	k.rule.NextReset = func(t time.Time) time.Time { return t.Truncate(24 * time.Hour).Add(24 * time.Hour) }
	k.now = 23 * hour
	k.send(6)
	k.now = 24*hour - millisecond
	assert.Equal(t, 4, k.drain(0))
	assert.Less(t, k.wait(1), 2*time.Second)
	k.now += 2 * second
	assert.Equal(t, 6, k.drain(0), "the calls at the last moment may have arrived on either day")
}

func TestPausesDoubleUntilACallIsAccepted(t *testing.T) {
	k := newKey(t, 1000, minute)
	var last time.Duration
	for range 8 {
		k.call(throttle)
		pause := time.Duration(k.pace.paused - k.now)
		assert.GreaterOrEqual(t, pause, 2*last)
		last, k.now = pause, k.now+int64(k.wait(1))
	}
	assert.Less(t, last, 5*time.Second)

	probe := k.send(1)
	assert.Positive(t, k.wait(1), "one call goes ahead")
	k.finish(probe, step.Update{})
	assert.Zero(t, k.wait(1), "one run of throttles does not slow the pace")
}

// In a fleet, other processes go on until they hear of a throttle. If one of their calls ended
// the streak, the next throttle would set the pace from a span in which nothing was sent.
func TestACallSentDuringAPauseEndsNoStreak(t *testing.T) {
	k := newKey(t, 0, 0)
	throttled := k.send(1)
	k.now += 15 * millisecond
	unaware := k.send(1)
	k.update(&k.rule, k.now, &step.Update{Kind: step.Finish, Ticket: throttled, Latency: 10 * millisecond, Throttled: true})
	k.now += 10 * millisecond
	k.finish(unaware, step.Update{})
	assert.NotZero(t, k.pace.streak.backoff)
}

func TestCallsUnderWayShareOnePause(t *testing.T) {
	k := newKey(t, 1000, minute)
	var tickets []step.Ticket
	for range 50 {
		tickets = append(tickets, k.send(1))
	}
	k.now += millisecond
	for _, ticket := range tickets {
		k.finish(ticket, throttle)
	}
	assert.Equal(t, time.Duration(minBackoff), k.wait(1))
	assert.Zero(t, k.window.used)
}

func TestThePaceDropsAndClimbsBackToTheLimit(t *testing.T) {
	k := newKey(t, 100, second)
	for range 3 {
		for range 20 {
			k.now += int64(k.wait(1))
			k.call(step.Update{})
		}
		k.now += int64(k.wait(1))
		k.call(step.Update{Throttled: true, Span: second})
	}
	assert.InDelta(t, 40, k.usage(&k.rule, k.now).Learned*1e9, 25)
	for began := k.now; k.pace.ceiling != 0; k.call(step.Update{}) {
		k.now += int64(k.wait(1))
		require.Less(t, k.now-began, 2*minute)
	}
}

func TestLowCallsLeaveRoom(t *testing.T) {
	k := newKey(t, 100, minute)
	assert.InDelta(t, 60, k.drain(-1), 2)
	total := 0
	for range 6100 {
		k.now += 100 * millisecond
		total += k.drain(-1)
		require.LessOrEqual(t, k.wait(1), 1500*time.Millisecond)
	}
	assert.Greater(t, total, 960)
}

func TestSettling(t *testing.T) {
	k := newKey(t, 1000, minute)
	k.settleAt(k.finish(k.send(900), step.Update{}), 100)
	assert.Zero(t, k.wait(900))
	k.settleAt(k.finish(k.send(100), step.Update{}), 2900)
	assert.InDelta(t, 120, k.wait(1).Seconds(), 1, "a debt outlasts the window")
}

func TestALateRefundDoesNotFreeOtherCalls(t *testing.T) {
	k := newKey(t, 100, second)
	early := k.send(100)
	k.now += 2 * second
	k.send(100)
	k.settleAt(early, 1)
	assert.Positive(t, k.wait(1))

	k.state = state{} // the key was idle, and was dropped
	k.send(100)
	k.settleAt(early, 1)
	assert.Positive(t, k.wait(1))
}

func TestAHugeCostStallsNoLongerThanPushback(t *testing.T) {
	for _, period := range []int64{second, minute, 24 * hour} {
		k := newKey(t, 1000, period)
		k.settleAt(k.call(step.Update{}), math.MaxInt64)
		assert.Positive(t, k.wait(1))
		assert.LessOrEqual(t, k.wait(1), time.Hour)
	}
}

// Nonsense in any order must leave a key that lets a call through within pushback,
// and that is back to its rule once it has been idle for that long.
func FuzzNonsense(f *testing.F) {
	for seed := range uint64(200) {
		f.Add(seed)
	}
	extremes := []int64{math.MinInt64, -1, 0, 1, 2, 7, 99, 100, 101, 1000, second, minute, hour, 1 << 52, math.MaxInt64}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func() int64 { return extremes[random.IntN(len(extremes))] }
		k := newKey(t, 100, minute)
		if seed%2 == 0 {
			k.rule.Rate = step.Rate{}
		}
		var open []step.Ticket
		for range 200 {
			k.now += random.Int64N(1 << random.IntN(36))
			if verdict, ticket := k.take(&k.rule, k.now, step.Ask{Cost: 1 + random.Int64N(3)}, 0); verdict.Allowed() {
				open = append(open, ticket)
			} else {
				require.Positive(t, verdict.Wait)
				require.LessOrEqual(t, verdict.Wait, hour+2*minute)
			}
			if len(open) == 0 || random.IntN(3) == 0 {
				continue
			}
			i := random.IntN(len(open))
			ticket := k.finish(open[i], step.Update{
				Throttled: random.IntN(8) == 0, Span: max(pick(), 0) * int64(random.IntN(2)), Reported: random.IntN(4) > 0,
				Reading: header.Reading{
					Limit: pick(), Remaining: pick(), Period: time.Duration(pick()), Reset: time.Duration(pick()),
					ResetError: time.Second, Refill: header.Refill(random.IntN(4)),
				},
			})
			if open = append(open[:i], open[i+1:]...); random.IntN(20) == 0 {
				k.settleAt(ticket, max(pick(), 1))
			}
			k.usage(&k.rule, k.now)
		}
		requireSurvivesCoding(t, &shared{state: k.state})
		require.LessOrEqual(t, k.expiry(&k.rule), k.now+2*hour+2*minute)
		k.now += 2*hour + 2*minute
		if n := k.drain(0); k.rule.Limit > 0 {
			require.True(t, n > 0 && n <= 100, n)
		}
	})
}

func TestSteadyRoundTripsStillLeaveAMargin(t *testing.T) {
	k := newKey(t, 10, second)
	for range 10 {
		k.call(step.Update{})
	}
	k.now += 2 * second
	k.send(10)
	assert.Equal(t, 1020*time.Millisecond, k.wait(1))
}
