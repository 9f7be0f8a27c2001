package freq

import (
	"context"
	"math"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// Usage is the state of one key of a rule, or of all its keys together.
type Usage struct {
	// Rate is the rate in force: the rule's, or one from SetRate or the server. It is
	// zero while an automatic quota knows none.
	Rate Rate
	// Learned is the pace that a quota has learned from throttles, or zero.
	Learned Rate
	// Used is the permits in use: those of the open window, those that are held, or
	// spaced ones that are not yet paid off. Of many keys, it and the rates are the busiest's.
	Used int
	// Granted is the permits that calls of this process have passed with. For a whole rule
	// it counts from the limiter's start, and for a key from when that was last idle.
	Granted int64
	// Keys is how many keys were summed up; 0 if the Usage is of one.
	Keys int
	// Waiters is how many calls wait in this process.
	Waiters int
	// Paused and Banned are how much longer a pause and a ban last; of many, the longest.
	Paused, Banned time.Duration
	// Outage is set if Redis is out of reach, so that this is what the process knows.
	Outage bool
}

// Usage returns the state of one key of the named rule, and charges nothing. With no key,
// for a rule that has keys, it sums up those that this process knows, without asking Redis.
func (l *Limiter) Usage(ctx context.Context, name string, key ...string) (Usage, error) {
	a, err := l.named(name)
	if err != nil {
		return Usage{}, err
	}
	if len(key) > 0 {
		return a.lookUp(ctx, Key(key...).key)
	}
	sum := a.sumUp()
	if sum.Keys > 0 || !a.shared {
		return sum, nil
	}
	usage, err := a.lookUp(ctx, "")
	usage.Granted = sum.Granted
	return usage, err
}

func (a *allowance) lookUp(ctx context.Context, key string) (_ Usage, err error) {
	s, c := a.lock(key)
	if a.shared {
		if c = a.open(&s, key); c != nil && c.remote.applyInStore(ctx, step.Update{Kind: step.Look}) != nil {
			err = ctx.Err()
		}
	}
	defer a.unlock(&s, c)
	return a.report(c, a.limiter.now()), err
}

func (a *allowance) report(c *cell, now int64) Usage {
	view := a.view(c, now)
	u := Usage{
		Rate: Rate{int(view.Rate.Limit), time.Duration(view.Rate.Period)}, Used: int(view.Used),
		Paused: time.Duration(view.Paused), Banned: time.Duration(view.Banned),
	}
	if view.Learned > 0 {
		// The period is the shortest usual one that gives the pace two digits.
		for _, period := range []time.Duration{time.Second, time.Minute, time.Hour} {
			if u.Learned = (Rate{max(int(math.Round(view.Learned*float64(period))), 1), period}); u.Learned.Limit >= 10 {
				break
			}
		}
	}
	if c != nil {
		u.Granted = c.granted
	}
	if q := c.waiting(); q != nil {
		u.Waiters = len(q.places)
	}
	if c != nil && c.details != nil && c.remote != nil {
		u.Outage = c.remote.inOutage != nil
		u.Banned = max(u.Banned, time.Duration(c.Banned-now))
	}
	return u
}

func (a *allowance) sumUp() Usage {
	sum, now := Usage{Keys: -1, Granted: a.granted.Load()}, a.limiter.now() // The empty key comes first, and is not counted.
	a.cells.Each(func(c *cell) {
		if c.details != nil {
			now = a.limiter.now() // A Counter's time must not go back. Plain keys are spared the clock.
		}
		u := a.report(c, now)
		if sum.Keys++; sum.Keys <= 1 && sum.Used == 0 || u.Used > sum.Used {
			sum.Rate, sum.Learned, sum.Used = u.Rate, u.Learned, u.Used
		}
		sum.Waiters, sum.Granted = sum.Waiters+u.Waiters, sum.Granted+u.Granted
		sum.Paused, sum.Banned, sum.Outage = max(sum.Paused, u.Paused), max(sum.Banned, u.Banned), sum.Outage || u.Outage
	})
	return sum
}

// Estimate returns how long a call would wait behind those that already do, and how
// many more such calls the tightest quota has room for now, which is +Inf if none is
// known. It charges nothing and does not ask Redis.
func (g *Gate) Estimate(ctx context.Context, charges ...Charge) (wait time.Duration, left float64) {
	left = math.Inf(1)
	priority := priorityOf(ctx)
	for i := range g.rules {
		if c := chargeAt(charges, i); !c.missing && c.Cost() > 0 {
			ruleWait, room := g.rules[i].estimate(c.key, c.Cost(), priority)
			if wait = max(wait, time.Duration(ruleWait)); g.rules[i].rule.Quota {
				left = min(left, room/float64(c.Cost()))
			}
		}
	}
	return wait, left
}

func (a *allowance) estimate(key string, cost int64, priority Priority) (wait int64, room float64) {
	s, c := a.lock(key)
	defer s.Unlock()
	now, ask := a.limiter.now(), step.Ask{Cost: cost, Priority: int8(priority), Peek: true}
	usage := a.view(c, now)
	var verdict step.Verdict
	switch q := c.waiting(); {
	case q != nil && q.costFrom(priority) > 0:
		return max(q.estimate(&usage, now, priority, cost).Wait, 1), max(usage.Room-float64(q.costFrom(priority)), 0)
	case c == nil || c.details == nil && (a.shared || a.limit == nil):
		return 0, usage.Room
	case a.shared:
		verdict, _ = c.remote.counter(now).Take(a.rate(c), now, ask)
	default:
		verdict, _ = a.take(c, now, ask)
	}
	if verdict.Allowed() {
		return 0, usage.Room
	}
	return max(verdict.Wait, 1), usage.Room
}
