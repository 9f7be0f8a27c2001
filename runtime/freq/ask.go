package freq

import (
	"context"
	"fmt"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// refreshEvery is how old the news from the store may be when a call is refused without asking it.
const refreshEvery = int64(time.Second)

// askStore asks for the needs that only the store can decide, after all the others
// have been taken. If one is refused, it gives the others back.
func (c *call) askStore(needs []need) (passes bool) {
	passes = true
	for i := 0; passes && i < len(needs); i++ {
		if n := &needs[i]; n.mustAsk {
			passes = c.askFor(n)
		}
	}
	for i := range needs {
		if n := &needs[i]; n.cell != nil {
			n.conclude(passes)
		}
	}
	return passes
}

// askFor asks the store for one need. If the permits are granted ahead, it waits for them.
func (c *call) askFor(n *need) bool {
	r := n.cell.remote
	n.slot.Lock()
	now, ask := r.limiter.now(), c.ask(n)
	ask.MayBan = n.mayBan
	q := r.push(step.Request{Ask: ask, Spare: r.spare(ask, now), Waited: int64(c.waited)})
	q.forCall, q.Ahead = true, min(r.ahead(), int64(max(n.waitLimit-c.waited, 0)))
	if deadline := c.deadline(); q.Ahead > 0 && !deadline.IsZero() {
		q.Ahead = min(q.Ahead, max(int64(time.Until(deadline))-r.roundTrip.Load(), 0))
	}
	if err := c.exchange(r, q); err != nil {
		n.slot.Unlock()
		n.verdict, n.err = step.Verdict{}, err
		return false
	}
	pauses := r.pauses
	n.slot.Unlock()
	if n.verdict, n.from, n.err = q.Answer.Verdict, q.from, q.err; !n.verdict.Allowed() {
		return false
	}
	n.accept(q.portion)
	n.mustAsk, n.passed = false, r.limiter.now()
	wait := time.Duration(q.portion.due - n.passed)
	if wait <= 0 {
		return true
	}

	n.err = c.block(nil, wait)
	c.waited, n.passed = c.waited+wait, q.portion.due
	n.slot.Lock()
	defer n.slot.Unlock()
	if n.err != nil || r.pauses != pauses {
		r.cancel(q.portion, r.limiter.now())
		n.verdict, n.from, n.mustAsk = step.Verdict{Count: n.verdict.Count}, fromQueue, true
	}
	return n.verdict.Allowed()
}

// exchange sends a request and waits for its answer, unless the call ends first. The
// remote's lock is held before and after, and let go in between.
func (c *call) exchange(r *remote, q *request) error {
	if r.plan(r.limiter.now()) {
		r.slot.Unlock()
		r.limiter.setup.Store.SendAndWait(r, c.deadline())
		r.slot.Lock()
	}
	if q.answered {
		return nil
	}
	q.done = make(chan struct{})
	r.slot.Unlock()
	err := c.block(q.done, Forever)
	r.slot.Lock()
	if q.answered {
		return nil
	}
	// A take then costs nothing, and any other request still goes ahead.
	if q.abandoned = q.Kind == step.Take; q.Spare > 0 {
		r.leasing = false
	}
	return err
}

// wait is exchange for a request that no call at a gate is waiting for.
func (r *remote) wait(ctx context.Context, q *request) error {
	r.cell.asking++
	defer func() { r.cell.asking-- }()
	return (&call{ctx: ctx}).exchange(r, q)
}

// applyInStore has the store apply u. The remote's lock is held before and after.
func (r *remote) applyInStore(ctx context.Context, u step.Update) error {
	q := r.push(step.Request{Update: u})
	err := r.wait(ctx, q)
	if err == nil && q.err != nil {
		return fmt.Errorf("freq: rule %q: %w", r.rule.Name, q.err)
	}
	return err
}

func (n *need) accept(p portion) {
	n.verdict, n.from, n.ticket = step.Verdict{Outcome: step.Passed, Count: p.count}, p.from, p.ticket
}

// conclude ends the hold on what n took before the store was asked.
func (n *need) conclude(passes bool) {
	n.slot.Lock()
	defer n.unlock(&n.slot, n.cell)
	c, now := n.cell, n.limiter.now()
	if c.asking--; !passes {
		c.granted -= n.cost
	}
	if n.shared && !n.mustAsk && !passes {
		c.remote.cancel(portion{ticket: n.ticket, from: n.from}, now)
	}
	if !n.local {
		return
	}
	undo := step.Update{Kind: step.Cancel, Ticket: n.ticket}
	undo.Ticket.Mark, undo.Ticket.Cost = n.localMark, n.cost
	switch {
	case !passes && n.from != fromStore:
		// A Hybrid rule's permit stays spent once Redis has answered, which bounds how often it is asked.
		if n.limit == nil {
			n.apply(c, now, &undo)
		} else if n.limit.Update(&c.State, n.rate(c), n.takenAt, &undo); n.place == nil {
			c.queue.wake()
		}
	case passes && n.limit != nil && c.End == n.localMark:
		// The permits are taken anew, so that they count from this instant.
		state, rate := c.State, n.rate(c)
		n.limit.Update(&state, rate, n.takenAt, &undo)
		if n.limit.Take(&state, rate, now, step.Ask{Cost: n.cost}).Allowed() {
			if c.State, n.localMark = state, state.End; !n.shared {
				n.ticket.Mark = state.End
			}
		}
	}
}

// refresh asks the store about each shared key that was refused in memory and has no recent
// news, as its rate may have changed or its count been reset. It reports whether either has.
func (c *call) refresh(needs []need) (changed bool) {
	for i := range needs {
		n := &needs[i]
		if !n.shared || n.verdict.Allowed() || n.from != fromMemory || n.err != nil {
			continue
		}
		s, cell := n.lockOrAdd(n.key)
		// A flood on a Hybrid key that is not remembered would ask with every call.
		if now := n.limiter.now(); cell != nil && (cell.remote.keyLimit != nil || !n.local) && now-cell.remote.heardAt > refreshEvery {
			r, before := cell.remote, cell.remote.setting
			r.heardAt = now
			changed = r.applyInStore(c.ctx, step.Update{Kind: step.Look}) == nil && r.setting != before || changed
		}
		n.unlock(&s, cell)
	}
	return changed
}
