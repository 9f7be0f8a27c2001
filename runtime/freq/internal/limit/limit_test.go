package limit

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

const (
	ms     = int64(time.Millisecond)
	second = int64(time.Second)

	// One instant, on the limiter's clock and on Redis's.
	start       = 1000 * second
	serverStart = int64(5e15)

	thisProcess = 7
)

// hear returns a replica that has had one reply, at the start.
func hear(t *testing.T, rule *Rule, rate step.Rate, reply string, requests ...*step.Request) step.Replica {
	t.Helper()
	replica := rule.NewReplica()
	run := &step.Run{Requests: requests, Rate: rate, Process: thisProcess, Now: start, ServerTime: serverStart}
	replica.Encode(nil, run)
	require.True(t, replica.Decode(reply, run))
	return replica
}

// stored is the reply for a limit whose end is that long after the start.
func stored(end, count int64) string { return fmt.Sprintf("%d %d 0 0;;", serverStart+end/micro, count) }

// drain takes permits until it is refused, or has a thousand.
func drain(c step.Counter, rate step.Rate, now int64) (passed int, refusal step.Verdict) {
	for ; passed < 1000; passed++ {
		if verdict, _ := c.Take(rate, now, step.Ask{Cost: 1, MayBan: true}); !verdict.Allowed() {
			return passed, verdict
		}
	}
	return passed, step.Verdict{}
}

func TestWhatAShareAllows(t *testing.T) {
	tenASecond := step.Rate{Limit: 10, Period: second}
	held := fmt.Sprintf("0 %d 4 %d 8 6 %[2]d;;", thisProcess, serverStart+1e7)
	for name, c := range map[string]struct {
		rule   Rule
		rate   step.Rate
		reply  string
		share  float64
		mine   int64
		passed int
		then   step.Outcome
		wait   int64
	}{
		"the whole rule bans":            {Rule{Ban: 5 * second}, tenASecond, stored(second, 4), 1, 0, 6, step.Banned, 5 * second},
		"a part of it does not":          {Rule{Ban: 5 * second}, tenASecond, stored(second, 4), 0.5, 0, 3, step.Refused, second},
		"a window that is over is whole": {Rule{}, tenASecond, stored(-second, 10), 0.5, 0, 5, step.Refused, second},

		"the whole rule keeps its burst":    {Rule{Burst: 1}, tenASecond, stored(0, 0), 1, 0, 1, step.Refused, 100 * ms},
		"four a period may save one permit": {Rule{Burst: 1}, tenASecond, stored(0, 0), 0.4, 0, 2, step.Refused, 250 * ms},
		"fewer may not":                     {Rule{Burst: 1}, tenASecond, stored(0, 0), 0.2, 0, 1, step.Refused, 500 * ms},
		"a half-spent burst stays so":       {Rule{Burst: 20}, tenASecond, stored(second, 10), 0.5, 0, 5, step.Refused, 200 * ms},
		"a spent burst goes on when due":    {Rule{Burst: 20}, tenASecond, stored(1970*ms, 20), 0.5, 0, 0, step.Refused, 70 * ms},

		"held permits count once":            {Rule{Inflight: true}, step.Rate{Limit: 30}, held, 1, 4, 20, step.Refused, 0},
		"a share is of those that are free":  {Rule{Inflight: true}, step.Rate{Limit: 30}, held, 0.25, 4, 5, step.Refused, 0},
		"the greatest limit is not too much": {Rule{Inflight: true}, step.Rate{Limit: math.MaxInt64}, held, 1, 4, 1000, step.Refused, 0},
	} {
		t.Run(name, func(t *testing.T) {
			counter := hear(t, &c.rule, c.rate, c.reply).Counter(c.rate, start, c.share, c.mine)
			passed, refusal := drain(counter, c.rate, start)
			assert.Equal(t, c.passed, passed)
			assert.Equal(t, c.then, refusal.Outcome)
			assert.Equal(t, c.wait, refusal.Wait)
		})
	}
}

func TestACostAboveTheBurstOfAShareCanNeverPass(t *testing.T) {
	rate := step.Rate{Limit: 100, Period: second}
	counter := hear(t, &Rule{Burst: 10}, rate, stored(0, 0)).Counter(rate, start, 0.5, 0)
	for cost, want := range map[int64]step.Outcome{5: step.Passed, 6: step.TooLarge} {
		verdict, _ := counter.Take(rate, start, step.Ask{Cost: cost, Peek: true})
		assert.Equal(t, want, verdict.Outcome)
	}
}

func TestPermitsThatOthersHoldKeepNoKeyInMemory(t *testing.T) {
	rate := step.Rate{Limit: 10}
	replica := hear(t, &Rule{Inflight: true}, rate, fmt.Sprintf("%d 8 6 %d;;", serverStart+1e6, serverStart+1e7))
	assert.Equal(t, start+second, replica.Counter(rate, start, 1, 0).Expiry(rate), "only the pause does")
}

func TestSpacedPermitsThatAreGrantedTogetherAreDueOneByOne(t *testing.T) {
	requests := []*step.Request{{Ask: step.Ask{Cost: 1}, Ahead: second}, {Ask: step.Ask{Cost: 1}, Ahead: second}}
	answer := fmt.Sprintf("2 1 100000 %d %d 0 ", serverStart+200_000, step.Passed)
	hear(t, &Rule{Burst: 1}, step.Rate{Limit: 10, Period: second}, stored(200*ms, 1)+answer, requests...)
	for i, q := range requests {
		require.Len(t, q.Answer.Grants, 1)
		assert.Equal(t, int64(i)*100*ms, q.Answer.Grants[0].Wait)
	}
}

func TestAShareShrinksByWhatOthersMayHaveTakenSince(t *testing.T) {
	// This process alone has used the key, and has left no permit free.
	rate := step.Rate{Limit: 100, Period: 100 * second}
	seen := tally{mine: 1, fleet: 1, at: start}
	share, known := seen.share(rate, start+10*second)
	require.True(t, known)
	assert.InDelta(t, 1.0/11, share, 0.01, "the rule has earned ten permits meanwhile")
}

func TestALateTimerIsMadeUpForByTheCallsThatFollow(t *testing.T) {
	rate := step.Rate{Limit: 1000, Period: second}
	for late, want := range map[int64]int{0: 0, 5 * ms: 5, 50 * ms: 10} {
		counter := (&Rule{Burst: 1}).NewCounter()
		verdict, _ := counter.Take(rate, start, step.Ask{Cost: 1, Late: late})
		require.True(t, verdict.Allowed())
		passed, _ := drain(counter, rate, start)
		assert.Equal(t, want, passed, "up to 1%% of the limit, when %d ns late", late)
	}
}

func TestACallThatIsTakenBackOpensNoWindow(t *testing.T) {
	rate := step.Rate{Limit: 2, Period: second}
	counter := new(Rule).NewCounter()
	_, ticket := counter.Take(rate, start, step.Ask{Cost: 1})
	counter.Update(rate, start, step.Update{Kind: step.Cancel, Ticket: ticket})
	passed, refusal := drain(counter, rate, start+900*ms)
	assert.Equal(t, 2, passed)
	assert.Equal(t, second, refusal.Wait)
}
