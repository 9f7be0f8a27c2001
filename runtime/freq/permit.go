package freq

import (
	"context"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// Terms say how one call is willing to wait. The zero Terms follow the rules.
type Terms struct {
	// Wait, if not zero, takes the place of each rule's Wait, and the call starts or
	// extends no ban. With [NoWait] it is refused at once, as by [Gate.Try].
	Wait time.Duration
	// Deadline, if not zero, bounds the wait as the context's deadline does.
	Deadline time.Time
	// MaxPause is the longest pause by a server that the call waits out, even under a
	// rule that does not wait.
	MaxPause time.Duration
	// Abort, once closed, ends the wait with a [*LimitError]. Nothing is spent.
	Abort <-chan struct{}
}

// A Permit is one call's passage through a [Gate]. Follow it with Finish or Cancel,
// and then Release. It may be moved, but only one copy may be used, and by one
// goroutine at a time. The zero Permit does nothing.
type Permit struct {
	// Decision is set on a refusal too.
	Decision Decision

	gate *Gate
	few  [3]part
	many []part // instead of few, for more rules
}

// A part is what a call has taken from one rule.
type part struct {
	key       string
	ticket    step.Ticket // its Cost is 0 if nothing is charged
	passed    int64       // when, for a quota
	localMark int64       // the Mark of a Hybrid rule's count in memory
	from      source
}

// parts returns one part for each of the gate's rules.
func (p *Permit) parts() []part {
	if p.gate == nil {
		return nil
	}
	if p.many != nil {
		return p.many
	}
	return p.few[:len(p.gate.rules)]
}

// Finish says that the attempt has returned. It passes on the server's hint, teaches
// quotas what the reply says, and frees Inflight permits, except those of a rule with Hold.
// It waits for Redis only to share a pause.
func (p *Permit) Finish(ctx context.Context, reply Reply) {
	if p.gate == nil {
		return
	}
	if p.gate.hasQuota {
		p.finishQuotas(ctx, &reply)
	}
	if !p.gate.hasInflight && reply.RetryAfter <= 0 {
		return
	}
	for i, parts := 0, p.parts(); i < len(parts); i++ {
		r := &p.gate.rules[i]
		if !r.rule.Quota {
			r.pause(ctx, parts[i].key, reply.RetryAfter)
		}
		if r.rule.Inflight > 0 && !r.hold {
			r.release(&parts[i])
		}
	}
}

// Cancel says, instead of Finish, that nothing was sent. The permits of quotas and of
// Inflight rules go back; those of a limit stay spent.
func (p *Permit) Cancel() {
	for i, parts := 0, p.parts(); i < len(parts); i++ {
		if r := &p.gate.rules[i]; r.rule.Quota || r.rule.Inflight > 0 {
			r.release(&parts[i])
		}
	}
}

// Release frees every Inflight permit that is still held. It may be called again.
func (p *Permit) Release() {
	for i, parts := 0, p.parts(); i < len(parts) && p.gate.hasInflight; i++ {
		if r := &p.gate.rules[i]; r.rule.Inflight > 0 {
			r.release(&parts[i])
		}
	}
}

// Settle gives the true cost of the call under the named limit or quota. The difference
// from what it stands charged is given back, or owed. A negative cost changes nothing, nor
// does 0 for a quota, which learns of an unsent or throttled call from Cancel or Finish.
// Settle may come before or after Finish, and much later.
func (p *Permit) Settle(ctx context.Context, rule string, cost int64) {
	if r, part := p.find(rule); r != nil && cost != part.ticket.Cost && (cost > 0 || cost == 0 && !r.rule.Quota) {
		cost = min(cost, maxPermits)
		r.update(ctx, part, step.Update{Kind: step.Settle, Cost: cost, Span: int64(max(r.rule.Period, r.maxPause)), Pushback: int64(r.maxPause)}, false)
		part.ticket.Cost = cost
	}
}

// find returns nils unless the permit has such a rule, with a rate.
func (p *Permit) find(rule string) (*gateRule, *part) {
	for i, parts := 0, p.parts(); i < len(parts); i++ {
		if r := &p.gate.rules[i]; r.rule.Name == rule && r.rule.Inflight == 0 {
			return r, &parts[i]
		}
	}
	return nil, nil
}

// release gives back what a part stands charged.
func (a *allowance) release(p *part) {
	if p.ticket.Cost > 0 {
		a.update(context.Background(), p, step.Update{Kind: step.Cancel}, false)
		p.ticket.Cost, p.ticket.Open = 0, 0
	}
}

// update applies u, with the part's ticket, to the part's key. With wait, it returns when
// the store has answered or ctx has ended, and u goes ahead in either case.
func (a *allowance) update(ctx context.Context, p *part, u step.Update, wait bool) {
	s, c := a.lockOrAdd(p.key)
	if c == nil {
		s.Unlock()
		return
	}
	now := a.limiter.now()
	if u.Ticket = p.ticket; a.shared {
		q := c.remote.submit(u, p.from, now)
		if u.Ticket.Mark = p.localMark; a.local {
			a.apply(c, now, &u)
		}
		if wait && q != nil {
			_ = c.remote.wait(ctx, q) // The store reports its own failures.
		}
	} else if a.apply(c, now, &u); a.rule.Inflight > 0 && a.limiter.counted.used.Load() >= a.limiter.counted.most {
		s.Sweep() // Reclaim may not look here again at once.
	}
	a.unlock(&s, c)
}
