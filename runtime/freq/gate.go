package freq

import (
	"context"
	"fmt"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// A Gate is the rules that one kind of call must pass. Goroutines may share it.
//
// Its methods take one [Charge] for each rule, in the rules' order. Those left
// out are the zero Charge.
type Gate struct {
	limiter   *Limiter
	rules     []gateRule
	lockOrder []int      // the same in every gate, so that none can deadlock
	lone      *allowance // the only rule, if it is counted in memory alone

	hasInflight, hasQuota bool
}

// A gateRule is an allowance, and the words of a rule that concern only its callers.
type gateRule struct {
	*allowance
	maxWait, maxPause time.Duration
	follow            Follow
	hold              bool
}

// A Decision is the answer of the rule that refused a call. For a call that
// passed, it is that of the last rule asked of Redis, or else of the first rule.
type Decision struct {
	// Count is the permits in use, the call's own included if it passed.
	Count int
	// Wait is how long the call waited if it passed, and otherwise the least time
	// until it could.
	Wait time.Duration
	// Mode is Cluster if Redis decided, and Standalone if this process did.
	Mode Mode
	// Outage is set if Redis should have decided, but the rule's Outage had to.
	Outage bool
	// ForeignKey is set with Outage if Redis is in reach, but holds something else
	// under this call's key.
	ForeignKey bool
}

// Take charges a call to every rule or to none, waiting where a rule says so. A
// refusal is a [*LimitError]. If a rule is Inflight, follow a nil error with
// [Gate.Release]. A quota learns nothing from such a call: see [Gate.Acquire].
func (g *Gate) Take(ctx context.Context, charges ...Charge) (Decision, error) {
	if ctx.Err() != nil {
		return Decision{}, scope.Ended(ctx)
	}
	if a := g.lone; a != nil && a.limit != nil && len(charges) <= 1 {
		if count, _ := a.takeIfFree(chargeAt(charges, 0)); count > 0 {
			return Decision{Count: int(count)}, nil
		}
	}
	return g.takeOn(ctx, Terms{}, charges)
}

// Try is [Gate.Take] for a caller that will come back later: it neither waits nor
// starts or extends a ban.
func (g *Gate) Try(ctx context.Context, charges ...Charge) (Decision, error) {
	return g.takeOn(ctx, Terms{Wait: NoWait}, charges)
}

func (g *Gate) takeOn(ctx context.Context, terms Terms, charges []Charge) (Decision, error) {
	var p Permit
	err := g.acquire(ctx, &terms, charges, &p)
	if g.hasQuota {
		p.finishQuotas(ctx, &Reply{Unanswered: true}) // No reply will be reported.
	}
	return p.Decision, err
}

// Acquire is [Gate.Take] for a caller that will say what became of the call.
func (g *Gate) Acquire(ctx context.Context, terms Terms, charges ...Charge) (p Permit, err error) {
	if ctx.Err() != nil {
		return p, scope.Ended(ctx)
	}
	err = g.acquire(ctx, &terms, charges, &p)
	return p, err
}

func (g *Gate) acquire(ctx context.Context, terms *Terms, charges []Charge, p *Permit) error {
	if a := g.lone; a != nil && len(charges) <= 1 {
		var count int64
		charge, first := chargeAt(charges, 0), &p.few[0]
		if a.limit == nil {
			count = a.takeQuotaIfFree(ctx, charge, first)
		} else {
			count, first.ticket.Mark = a.takeIfFree(charge)
			first.ticket.Cost, first.ticket.Open = charge.Cost(), charge.Cost()
		}
		if count > 0 {
			p.gate, p.Decision.Count, first.key = g, int(count), charge.key
			return nil
		}
	}
	return g.decide(ctx, terms, charges, p)
}

// takeIfFree is the short way through a gate of one limit. It changes nothing unless
// the call passes, and then the count is positive.
func (a *allowance) takeIfFree(charge Charge) (count, mark int64) {
	if charge.missing || charge.extra < 0 || charge.extra >= maxPermits {
		return 0, 0
	}
	s := a.cells.Slot(charge.key)
	s.Lock()
	now := a.limiter.now() // first, so that it overlaps the look-up
	c := s.Get()
	if c == nil {
		c = a.open(&s, charge.key)
	}
	if c != nil && c.waiting() == nil {
		if verdict := a.limit.Take(&c.State, a.rate(c), now, step.Ask{Cost: charge.Cost()}); verdict.Allowed() {
			count, mark = verdict.Count, c.End
			c.granted += charge.Cost()
		}
	}
	s.Unlock()
	return count, mark
}

// takeQuotaIfFree is takeIfFree for a quota.
func (a *allowance) takeQuotaIfFree(ctx context.Context, charge Charge, p *part) (count int64) {
	if charge.missing || charge.Cost() <= 0 {
		return 0
	}
	ask := step.Ask{Cost: charge.Cost(), Priority: int8(priorityOf(ctx))}
	s := a.cells.Slot(charge.key)
	s.Lock()
	if c := a.open(&s, charge.key); c != nil && c.queue == nil && ask.Cost <= a.capacity(c) {
		var verdict step.Verdict
		p.passed = a.limiter.now()
		if verdict, p.ticket = c.counter.Take(a.rate(c), p.passed, ask); verdict.Allowed() {
			count = max(verdict.Count, 1)
			c.granted += ask.Cost
		}
	}
	s.Unlock()
	return count
}

// Check returns the error of charges that can never pass, at the rates that this
// process knows of.
func (g *Gate) Check(charges ...Charge) error {
	if err := g.checkForm(charges); err != nil {
		return err
	}
	for i, charge := range charges {
		r := &g.rules[i]
		s, c := r.lock(charge.key)
		capacity := r.capacity(c)
		s.Unlock()
		if charge.Cost() > capacity {
			return r.impossibleCost(charge.key)
		}
	}
	return nil
}

// checkForm returns the error of charges that are wrong at any rate.
func (g *Gate) checkForm(charges []Charge) error {
	if len(charges) > len(g.rules) {
		return fmt.Errorf("freq: %d charges for %d rules", len(charges), len(g.rules))
	}
	for i, c := range charges {
		if c.missing {
			return fmt.Errorf("freq: rule %q cannot find its key or cost: %s is nil", g.rules[i].rule.Name, c.key)
		}
		if cost := c.Cost(); cost < 0 || cost > maxPermits {
			return g.rules[i].impossibleCost(c.key)
		}
	}
	return nil
}

func (a *allowance) impossibleCost(key string) error {
	s, c := a.lock(key)
	defer s.Unlock()
	return fmt.Errorf("freq: %w: rule %q takes 0 to %d permits at once", ErrCost, a.rule.Name, a.capacity(c))
}

// Release gives back the Inflight permits of a call that passed with these
// charges.
func (g *Gate) Release(charges ...Charge) {
	for i := 0; g.hasInflight && i < len(g.rules); i++ {
		if r, c := &g.rules[i], chargeAt(charges, i); r.rule.Inflight > 0 {
			r.release(&part{key: c.key, ticket: step.Ticket{Cost: c.Cost()}})
		}
	}
}

// Pause passes on a server's wait hint: each rule with Pushback refuses the
// charge's key for that long, in every process that shares it.
func (g *Gate) Pause(ctx context.Context, hint time.Duration, charges ...Charge) {
	for i := range g.rules {
		if c := chargeAt(charges, i); !c.missing {
			g.rules[i].pause(ctx, c.key, hint)
		}
	}
}

func (r *gateRule) pause(ctx context.Context, key string, hint time.Duration) {
	if span := min(hint, r.maxPause); span > 0 {
		r.update(ctx, &part{key: key}, step.Update{Kind: step.Pause, Span: int64(span)}, true)
	}
}

func chargeAt(charges []Charge, i int) Charge {
	if i < len(charges) {
		return charges[i]
	}
	return Charge{}
}
