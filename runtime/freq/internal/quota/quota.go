// Package quota is the arithmetic of using a server's quota in full without
// breaking it. A key's state changes only through the requests and times that it is
// given, so processes that apply the same requests in the same order hold the same
// state. That is how they share a key in Redis; see [replica].
//
// A call may pass once four things allow it: the [window] of the published number,
// the [bucket] that carries bursts and debts, the server's last [report], and the
// [pace] learned from throttles.
//
// Times and spans are in nanoseconds, and times are positive.
package quota

import (
	"cmp"
	"math"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

const (
	millisecond = int64(time.Millisecond)
	second      = int64(time.Second)
	minute      = int64(time.Minute)

	// maxCost keeps sums of costs far from overflow.
	maxCost = 1 << 50
	// maxSpan does the same for times. It is over seventy years.
	maxSpan = 1 << 61
)

// A Rule is what the user knows about a quota. It is a [step.Algorithm].
type Rule struct {
	step.Rate       // zero if the quota is unknown
	Burst     int64 // the size of the server's bucket; 0 if it may be a window
	Smooth    bool
	Capped    bool // a cost above the limit can never pass
	// Sampled says that replies carry no reports, so a busy key need not hear of them all.
	// A ticket with nothing Open needs no Finish, unless its call is throttled.
	Sampled  bool
	Pushback int64 // the longest that anything the server says may hold calls up
	// NextReset, if not nil, gives the end of the window that holds an instant.
	NextReset func(time.Time) time.Time

	// The rest is set on a copy, for one key at one moment.
	overridden bool    // Rate is the operator's, which no report replaces
	share      float64 // the part that this process may use; 0 is all
	offset     int64   // from the limiter's clock to the key's, if that is Redis's
	epoch      int64   // the Unix time at which the key's clock read 0
}

// withRate returns r as it applies under the given rate.
func (r *Rule) withRate(rate step.Rate) Rule {
	now := *r
	now.Rate, now.overridden = rate, rate != r.Rate
	return now
}

// forFleet returns what the fleet may spend while this process spends the given permits.
func (r *Rule) forFleet(permits int64) float64 { return float64(permits) / cmp.Or(r.share, 1) }

// NewCounter implements [step.Algorithm].
func (r *Rule) NewCounter() step.Counter { return &counter{rule: r} }

// NewReplica implements [step.Algorithm].
func (r *Rule) NewReplica() step.Replica { return &replica{rule: r} }

// Script implements [step.Algorithm].
func (*Rule) Script() *step.Script { return script }

// A counter keeps one key in memory. It takes 512 bytes, which with a full window and
// the limiter's own part just fit in 1 KB.
type counter struct {
	rule *Rule
	state
}

// ruleAt returns the rule as it applies now. If that takes a copy, it is made in room.
func (c *counter) ruleAt(room *Rule, rate step.Rate, now int64) *Rule {
	if rate == c.rule.Rate && c.rule.NextReset == nil {
		return c.rule
	}
	if *room = c.rule.withRate(rate); room.NextReset != nil && room.offset == 0 {
		room.epoch = time.Now().UnixNano() - now
	}
	return room
}

func (c *counter) Take(rate step.Rate, now int64, ask step.Ask) (step.Verdict, step.Ticket) {
	return c.take(c.ruleAt(new(Rule), rate, now), now+c.rule.offset, ask, 0)
}

func (c *counter) Update(rate step.Rate, now int64, u step.Update) {
	c.update(c.ruleAt(new(Rule), rate, now), now+c.rule.offset, &u)
}

func (c *counter) Usage(rate step.Rate, now int64) step.Usage {
	return c.usage(c.ruleAt(new(Rule), rate, now), now+c.rule.offset)
}

func (c *counter) Expiry(rate step.Rate) int64 {
	r := c.rule.withRate(rate)
	return c.expiry(&r) - r.offset
}

// span rounds a number of nanoseconds up, and keeps it in range.
func span(ns float64) int64 {
	if ns < maxSpan {
		return int64(math.Ceil(max(ns, 0)))
	}
	return maxSpan // also for NaN
}
