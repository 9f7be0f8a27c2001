package freq

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// grace is how long past its time limit a waiter stays while those ahead are being let
// through. Its permit came in time; only the timers were late.
const grace = 20 * time.Millisecond

// A waiter is a call that waits.
type waiter struct {
	rank  rank
	woken chan struct{}

	// began is when it began to wait, once it has had to change queues; until then 0.
	began atomic.Int64

	waitsFor int           // the index of a need
	since    time.Duration // how long the call had waited when it came to that one
	changes  int           // of waitsFor
}

// wait takes over when needs were refused, and waits if their rules allow that. It
// returns nil once the call has passed, and otherwise the need that stopped it.
func (c *call) wait(needs []need) (refused *need) {
	if n := c.outOfTime(needs); n != nil {
		return n
	}
	l := c.gate.limiter
	defer l.waiters.Add(-1)
	if l.waiters.Add(1) > l.setup.MaxWaiters {
		n := &needs[longestRefused(needs)]
		n.err = ErrTooManyWaiters
		return n
	}

	c.rank.arrival = l.arrivals.Add(1)
	c.waiter = &waiter{rank: c.rank, woken: make(chan struct{}, 1), waitsFor: longestRefused(needs)}
	defer leave(needs)
	for i := range needs {
		needs[i].mayBan = false
	}
	began := time.Now().Add(-c.waited)
	for {
		n, span := c.choose(needs)
		if n.err != nil {
			return n
		}
		due := c.waited + span
		n.err = c.block(c.waiter.woken, span)
		if c.waited = time.Since(began); n.err != nil {
			return n
		}
		c.late = max(c.waited-due, 0)
		passed := c.try(needs)
		if c.waited = time.Since(began); passed {
			return nil
		}
		if n := c.outOfTime(needs); n != nil {
			return n
		}
	}
}

// outOfTime returns nil if every refused need can still pass in time, and otherwise
// the one with the longest wait of those that cannot.
func (c *call) outOfTime(needs []need) (worst *need) {
	deadline := c.deadline()
	for i := range needs {
		n := &needs[i]
		if n.verdict.Allowed() {
			continue
		}
		if n.verdict.Outcome == step.TooLarge {
			return n
		}
		wait := time.Duration(n.verdict.Wait)
		if n.verdict.Outcome == step.Paused && c.waited+wait <= c.terms.MaxPause {
			n.waitLimit = max(n.waitLimit, c.waited+wait+grace)
		}
		if left := c.timeLeft(n); n.err == nil && left > 0 && wait <= left {
			if deadline.IsZero() || wait < time.Until(deadline) {
				continue
			}
			n.err = c.ended()
		}
		if worst == nil || n.verdict.Wait > worst.verdict.Wait {
			worst = n
		}
	}
	return worst
}

func (c *call) timeLeft(n *need) time.Duration {
	left := n.waitLimit - c.waited
	// Even a rule that does not wait lets a call stand behind those that are passing just now.
	if left <= 0 && n.draining && (n.place != nil || n.verdict.Wait == 0 && c.terms.Wait == 0) {
		left += grace + time.Duration(n.roundTrip.Load())
	}
	return left
}

// choose joins the queue of the need to wait for, and returns for how long at most. A
// waiter stays with one need until that could pass.
//
// A waiter that kept its places in its other queues would hold up calls that could
// pass, and one that gave them up might never find all its rules free at once. So it
// keeps a place only while it is first where it waits, for about as long as that place
// took to earn, and twice as long each time that it has to change queues.
func (c *call) choose(needs []need) (chosen *need, span time.Duration) {
	w := c.waiter
	if former := &needs[w.waitsFor]; former.verdict.Allowed() {
		former.keepFor = former.refillTime()
		w.waitsFor, w.since = longestRefused(needs), c.waited
		w.changes++
		w.began.CompareAndSwap(0, c.gate.limiter.now()-int64(c.waited))
	}
	chosen = &needs[w.waitsFor]
	first, wait := chosen.join(w, false), time.Duration(chosen.verdict.Wait)
	if span = c.timeLeft(chosen); first && chosen.from != fromQueue && wait > 0 {
		span = wait
	}
	for i := range needs {
		if n := &needs[i]; n != chosen && n.keepFor > 0 {
			keep := min(float64(n.keepFor)*math.Exp2(float64(w.changes-1)), float64(maxSpan))
			if left := time.Duration(keep) - (c.waited - w.since); first && left > 0 && left >= wait {
				n.join(w, true)
				span = min(span, left)
			} else {
				n.leave()
			}
		}
	}
	return chosen, span
}

// refillTime is how long n's rule takes to earn its permits. Where no rate says, it goes by
// how long n has been first.
func (n *need) refillTime() time.Duration {
	refillTime := float64(time.Millisecond)
	if rate := n.inForce.Load().rate; rate.Period > 0 {
		refillTime = max(refillTime, float64(n.cost)*float64(rate.Period)/float64(rate.Limit))
	} else if n.place != nil && n.place.firstSince > 0 {
		refillTime = max(refillTime, float64(n.limiter.now()-n.place.firstSince)/4)
	}
	return time.Duration(min(refillTime, float64(maxSpan)))
}

func longestRefused(needs []need) int {
	longest := -1
	for i := range needs {
		if v := needs[i].verdict; !v.Allowed() && (longest < 0 || v.Wait > needs[longest].verdict.Wait) {
			longest = i
		}
	}
	return longest
}

func leave(needs []need) {
	for i := range needs {
		needs[i].leave()
	}
}
