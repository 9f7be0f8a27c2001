package freq

import (
	"context"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// A call is one passage through a gate, while it is being decided. Its needs are
// passed beside it, which keeps them off the heap.
type call struct {
	gate  *Gate
	ctx   context.Context
	terms Terms
	rank  rank

	waiter *waiter       // nil until the call waits
	waited time.Duration // so far
	late   time.Duration // of the timer that last woke it
}

// A need is what a call wants of one rule.
type need struct {
	*gateRule
	part
	cost      int64         // 0 takes no part
	waitLimit time.Duration // how long the call may wait for this rule
	mayBan    bool

	slot slot
	cell *cell // set while the slot is locked, and while the store is asked

	verdict  step.Verdict
	err      error // a refusal that waiting will not mend
	mustAsk  bool  // only the store can tell
	draining bool  // the permit's time has come, and those ahead are being let through

	place   *place        // in the key's queue, or nil
	takenAt int64         // when its permits in memory were taken
	keepFor time.Duration // see call.choose
}

// A source is what decided a need.
type source uint8

const (
	fromMemory source = iota
	fromQueue         // calls that go first are still waiting
	fromStore
	fromOutage
	fromForeignKey // an outage of this key alone
)

// decide is the long way through a gate. It sets p's Decision, and the rest if the call passes.
func (g *Gate) decide(ctx context.Context, terms *Terms, charges []Charge, p *Permit) error {
	if err := g.checkForm(charges); err != nil {
		return err
	}
	var onStack [len(p.few)]need
	needs := onStack[:min(len(g.rules), len(onStack))]
	if len(g.rules) > len(onStack) {
		needs, p.many = make([]need, len(g.rules)), make([]part, len(g.rules))
	}
	for i := range needs {
		n, charge := &needs[i], chargeAt(charges, i)
		n.gateRule, n.key, n.cost = &g.rules[i], charge.key, charge.Cost()
		if n.waitLimit = n.maxWait; terms.Wait != 0 {
			n.waitLimit = max(terms.Wait, 0)
		}
		n.mayBan = n.maxWait == 0 && terms.Wait == 0
	}

	c := call{gate: g, ctx: ctx, terms: *terms, rank: rank{priorityOf(ctx), lastArrival}}
	if !c.try(needs) && (!c.refresh(needs) || !c.try(needs)) {
		if n := c.wait(needs); n != nil {
			p.Decision = n.decision(time.Duration(n.verdict.Wait))
			return n.refusal()
		}
	}
	p.gate = g
	var reported *need
	for i := range needs {
		n := &needs[i]
		if p.parts()[i] = n.part; i == 0 || n.from >= fromStore && reported.from < fromOutage {
			reported = n
		}
	}
	if reported != nil {
		p.Decision = reported.decision(c.waited)
	}
	return nil
}

// try takes every need's permits or none. It asks memory first, so that a refusal
// there costs Redis nothing.
func (c *call) try(needs []need) bool {
	for i := range needs {
		n := &needs[i]
		n.verdict, n.from, n.err = step.Verdict{Outcome: step.Passed}, fromMemory, nil
		n.mustAsk, n.draining, n.ticket = false, false, step.Ticket{}
	}
	// All are decided under all their locks, so that no other call is refused, or
	// banned, over permits that this one would give back.
	if full := c.gate.lock(needs); full != nil {
		full.refuseForRoom()
		return false
	}
	now, allowed, mustAsk := c.gate.limiter.now(), true, false
	for i := range needs {
		if n := &needs[i]; n.cell != nil {
			c.peek(n, now)
			allowed, mustAsk = allowed && n.verdict.Allowed(), mustAsk || n.mustAsk
		}
	}
	for i := 0; allowed && i < len(needs); i++ {
		if n := &needs[i]; n.cell != nil {
			c.take(n, now)
			if mustAsk {
				n.cell.detailed().asking++
			}
		}
	}
	unlock(needs)
	return allowed && (!mustAsk || c.askStore(needs))
}

func (c *call) ask(n *need) step.Ask {
	return step.Ask{Cost: n.cost, Late: int64(c.late), Priority: int8(c.rank.priority)}
}

// peek gives n the verdict that this process can. It takes nothing, but may start a ban.
func (c *call) peek(n *need, now int64) {
	if n.cost > n.capacity(n.cell) {
		n.verdict = step.Verdict{Outcome: step.TooLarge}
		return
	}
	if q := n.cell.waiting(); q != nil && !q.admits(c.rank) {
		usage, cost := n.view(n.cell, now), n.cost
		if n.place != nil {
			cost = 0 // Those ahead of it are not known.
		}
		n.verdict, n.from = q.estimate(&usage, now, c.rank.priority, cost), fromQueue
		n.draining = q.due != 0 && q.due <= now
		return
	}
	if n.local {
		ask := c.ask(n)
		ask.Peek = true
		n.verdict, _ = n.take(n.cell, now, ask)
		// Permits that Redis may yet send back are no grounds for a ban.
		if !n.verdict.Allowed() && n.mayBan && n.rule.Ban > 0 && (n.cell.details == nil || n.cell.asking == 0) {
			ask.Peek, ask.MayBan = false, true
			n.verdict, _ = n.take(n.cell, now, ask)
		}
	}
	if n.shared && n.verdict.Allowed() {
		n.cell.remote.peek(n, now)
	}
}

// take takes the permits that peek found in memory.
func (c *call) take(n *need, now int64) {
	n.cell.granted += n.cost
	if n.passed, n.takenAt = now, now; n.local {
		n.verdict, n.ticket = n.take(n.cell, now, c.ask(n))
		n.localMark = n.ticket.Mark
	}
	if n.shared && !n.mustAsk {
		n.accept(n.cell.remote.takeBuffered(n.cost, now))
	}
	if n.place != nil && !n.place.parked {
		n.leaveLocked() // The next waiter need not wait while this one asks the store.
	}
}

// lock locks each need's slot and opens its cell. If the limiter has no room for
// one, it returns that need and holds no lock.
func (g *Gate) lock(needs []need) (full *need) {
	// Making room can free the cells just added for other needs, so it is bounded.
	for range len(needs) + 2 {
		if full = g.tryLock(needs); full == nil || !g.limiter.reclaim() {
			break
		}
	}
	return full
}

func (g *Gate) tryLock(needs []need) (full *need) {
	for i := range needs {
		needs[i].cell = nil
	}
	for _, i := range g.lockOrder {
		if n := &needs[i]; n.cost > 0 {
			n.slot = n.cells.Slot(n.key)
			n.slot.Lock()
			if n.cell = n.open(&n.slot, n.key); n.cell == nil {
				n.slot.Unlock()
				unlock(needs)
				return n
			}
		}
	}
	return nil
}

// unlock unlocks the needs that have a cell, and only then sends what is due.
func unlock(needs []need) {
	var send []*remote
	for i := range needs {
		if n := &needs[i]; n.cell != nil {
			if r := n.unlockOnly(&n.slot, n.cell); r != nil {
				send = append(send, r)
			}
		}
	}
	for _, r := range send {
		r.limiter.setup.Store.Send(r)
	}
}

func (n *need) refuseForRoom() {
	n.verdict, n.err = step.Verdict{Wait: int64(n.sweepEvery)}, ErrTooManyKeys
}

// ended returns why the call can go on no longer, or nil.
func (c *call) ended() error {
	select {
	case <-c.terms.Abort:
		return errAborted
	default:
	}
	if err := scope.Ended(c.ctx); err != nil || c.terms.Deadline.IsZero() || time.Until(c.terms.Deadline) > 0 {
		return err
	}
	return context.DeadlineExceeded
}

// deadline returns the earlier of the call's two, or the zero Time.
func (c *call) deadline() time.Time {
	if deadline, ok := c.ctx.Deadline(); ok && (c.terms.Deadline.IsZero() || deadline.Before(c.terms.Deadline)) {
		return deadline
	}
	return c.terms.Deadline
}

// block waits until done can be received from, span has passed, or the call has ended.
func (c *call) block(done <-chan struct{}, span time.Duration) error {
	if !c.terms.Deadline.IsZero() {
		span = min(span, time.Until(c.terms.Deadline))
	}
	var expired <-chan time.Time
	if span < 2*maxSpan {
		timer := time.NewTimer(span)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case <-done:
	case <-expired:
	case <-c.ctx.Done():
	case <-c.terms.Abort:
	}
	return c.ended()
}

func (n *need) decision(wait time.Duration) Decision {
	d := Decision{Count: int(n.verdict.Count), Wait: wait, Outage: n.from >= fromOutage, ForeignKey: n.from == fromForeignKey}
	if n.from == fromStore {
		d.Mode = Cluster
	}
	return d
}

func (n *need) refusal() error {
	if n.verdict.Outcome == step.TooLarge {
		return n.impossibleCost(n.key)
	}
	return &LimitError{
		Rule: n.rule.Name, RetryAfter: time.Duration(n.verdict.Wait),
		Banned: n.verdict.Outcome == step.Banned, Paused: n.verdict.Outcome == step.Paused, Err: n.err,
	}
}
