package limit

import (
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A counter is a State as a [step.Counter], for a share of the rate that it is given.
type counter struct {
	rule  Rule
	state State
	share float64
	extra int64 // held permits, on top of the share
}

// NewCounter returns the state of a key never seen.
func (r *Rule) NewCounter() step.Counter { return &counter{rule: *r, share: 1} }

// shareOf returns a counter that allows a share of what s has left, and of what is to
// come. The share is rounded to whole permits, and is at least one a period.
func (r *Rule) shareOf(s State, rate step.Rate, now int64, share float64) *counter {
	c := &counter{rule: *r, state: s, share: share}
	if share == 1 {
		return c
	}
	// A refusal no longer shows that the key is over its limit, so it earns no ban.
	c.rule.Ban, c.rule.Extend = 0, false
	if r.Burst == 0 {
		c.state.Count = c.rate(rate).Limit - scale(max(rate.Limit-s.Count, 0), share)
		return c
	}
	c.rule.Burst = max(scale(r.Burst, share), 1)
	if c.rate(rate).Limit >= 4 {
		// Other processes no longer fill the gaps between this one's calls, so it may save one permit.
		c.rule.Burst = max(c.rule.Burst, 2)
	}
	if s.End > now {
		// The next permit comes no sooner than it would have, and the burst is as full.
		each, slower := interval(rate), interval(c.rate(rate))
		ready := s.End - (r.Burst-1)*each
		if ready > now {
			c.state.End = ready + (c.rule.Burst-1)*slower
		} else {
			c.state.End = now + int64(float64(s.End-now)/float64(r.Burst*each)*float64(c.rule.Burst*slower))
		}
	}
	return c
}

// scale is capped, as the greatest int64 rounds to a float64 that would not convert back.
func scale(n int64, share float64) int64 { return int64(min(math.Round(float64(n)*share), 1<<62)) }

func (c *counter) rate(whole step.Rate) step.Rate {
	return step.Rate{Limit: max(scale(whole.Limit, c.share)+c.extra, 1), Period: whole.Period}
}

func (c *counter) Take(r step.Rate, now int64, ask step.Ask) (step.Verdict, step.Ticket) {
	verdict := c.rule.Take(&c.state, c.rate(r), now, ask)
	return verdict, step.Ticket{Mark: c.state.End, Cost: ask.Cost, Open: ask.Cost}
}

func (c *counter) Update(r step.Rate, now int64, u step.Update) {
	c.rule.Update(&c.state, c.rate(r), now, &u)
}

func (c *counter) Usage(r step.Rate, now int64) step.Usage {
	return c.rule.Usage(c.state, c.rate(r), now)
}

func (c *counter) Expiry(r step.Rate) int64 {
	if r.Period == 0 {
		return c.state.Paused // Whoever holds permits keeps the key.
	}
	return c.state.Expiry()
}
