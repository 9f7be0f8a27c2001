package durable

import (
	"hash/maphash"
	"slices"
	"time"
)

const (
	// A refusal's wait holds only while nothing changes: a rate may be raised, or another
	// caller may give permits back. So this many holds of each method ask again this often.
	pollEvery = 750 * time.Millisecond
	pollCount = 128

	// A lane comes back for the last moment of its wait, and spends that in the limiter. Under a
	// rule that spaces its permits, each that was asked for late would delay all the rest.
	lastMoment = 50 * time.Millisecond

	// unknownWait is the wait after a refusal that names none, such as an inflight rule's.
	unknownWait = 100 * time.Millisecond

	// A large cost may never fit beside other callers' small ones. So a call that is still refused
	// this long after its wait should have ended lets the calls behind it go first.
	maxOverdue = time.Minute
)

// A cause is what refused a call, such as one key of one rule, as a hash.
type cause uint64

var (
	causeSeed  = maphash.MakeSeed()
	causeAlone = causeOf("", "", "") // another call is running alone
)

// causeOf includes the account that a call has to stay with, as a pool may have room for others.
func causeOf(refuser, key, account string) cause {
	return cause(maphash.Comparable(causeSeed, [...]string{refuser, key, account}))
}

// A hold is the lanes that one cause has refused, in order. Only the first asks again; once
// it passes, the next does. So a permit costs the same however many lanes wait for it.
type hold struct {
	cause cause
	first *lane
	rest  []*lane // may list lanes that have left
	extra credit  // how many of the rest ask beside the next

	common  []cause // what would refuse every one of the rest
	overdue instant // when the first lane's call has waited too long; 0 until it is refused
}

// A refusal is why a lane's first call cannot be made now.
type refusal struct {
	cause    cause
	possible []cause       // all that could refuse the lane
	wait     time.Duration // zero if unknown
	deadline time.Time     // when the call gives up, if ever
}

// wait puts the lane in the refusal's hold. The caller holds the lock.
func (v *visit) wait(r *refusal) {
	m, l := v.method, v.lane
	if l.hold != nil && !l.hold.keeps(l, r.cause) {
		v.leaveHold(m, l)
	}
	switch h := m.holds[r.cause]; {
	case l.hold != nil:
	case h == nil:
		l.hold = &hold{cause: r.cause, first: l, extra: noCredit}
		m.holds[r.cause] = l.hold
		v.signal() // polling may have to start
	default:
		v.join(m, h, l, r.possible)
	}
	if h := l.hold; h.first == l && h.overdue == 0 {
		h.overdue = instantOf(time.Now().Add(r.wait).Add(maxOverdue))
	}

	if v.paced { // a visit that did not wait at all may have missed its permit by a moment, which proves little
		l.hold.extra = noCredit
	}
	at := instantOf(r.deadline)
	switch {
	case l.hold.first != l: // it asks again when it has become the first
	case r.wait > lastMoment, r.wait > 0 && !v.paced:
		at = min(at, instantOf(dueIn(r.wait-lastMoment/2)))
	case r.wait > 0: // a short wait that the limiter cannot sit out, such as a breaker's
		at = min(at, instantOf(dueIn(r.wait)))
	case v.finishes != v.backlog.finishes: // an attempt ended meanwhile, which may have made room
		at = now()
	default:
		at = min(at, instantOf(dueIn(unknownWait)))
	}
	v.putBack(at)
}

// keeps reports whether a lane stays in h when c refuses it. The first does if c would refuse the
// rest too. Otherwise, under two rules that refuse by turns, every lane would ask at each turn.
func (h *hold) keeps(l *lane, c cause) bool {
	return c == h.cause || l == h.first && len(h.rest) > 0 && slices.Contains(h.common, c)
}

func (h *hold) isOverdue(l *lane) bool {
	return h != nil && l == h.first && h.overdue != 0 && h.overdue < now()
}

// join puts a lane at the end of a hold.
func (b *backlog) join(m *method, h *hold, l *lane, possible []cause) {
	if len(h.rest) == 0 {
		h.common = possible
	}
	before := len(h.common)
	h.common = slices.DeleteFunc(h.common, func(c cause) bool { return !slices.Contains(possible, c) })
	if l.hold, h.rest = h, append(h.rest, l); len(h.common) < before {
		b.advance(m, h.first, now()) // it may be waiting for something that this lane need not
	}
}

func (b *backlog) leaveHold(m *method, l *lane) {
	h := l.hold
	if l.hold = nil; h.first != l {
		return
	}
	if h.first, h.overdue = h.pop(), 0; h.first == nil {
		delete(m.holds, h.cause)
	} else {
		b.advance(m, h.first, now())
	}
}

// pop returns the next lane that is still waiting behind the first, or nil.
func (h *hold) pop() *lane {
	for len(h.rest) > 0 {
		l := h.rest[0]
		if h.rest = h.rest[1:]; l.hold == h && l != h.first {
			return l
		}
	}
	return nil
}

// letOut is told that a lane of h has passed, and lets more ask at once the longer that goes on.
func (b *backlog) letOut(m *method, h *hold) {
	h.extra.earn(1, b.workers)
	for range h.extra {
		if l := h.pop(); l != nil {
			l.hold = nil
			b.advance(m, l, now())
		}
	}
}

// finished is told when an attempt ends, with the causes that it may have given room back to.
func (b *backlog) finished(causes []cause) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finishes++
	b.askAgain(causes...)
}

// askAgain has the holds of these causes ask now, in every method, since methods share rules.
func (b *backlog) askAgain(causes ...cause) {
	for _, m := range b.methods {
		for _, c := range causes {
			if h := m.holds[c]; h != nil {
				b.advance(m, h.first, now())
			}
		}
	}
}

// pollHolds has some holds ask again if it is time, and returns when it next will be.
func (b *backlog) pollHolds(now instant) (next instant) {
	every := instant(pollEvery.Microseconds())
	due := now >= b.nextPoll || now < b.nextPoll-every // or the clock was set back
	if due {
		b.nextPoll = now + every
	}
	next = never
	for _, m := range b.methods {
		if len(m.holds) > 0 {
			next = b.nextPoll
		}
		if due {
			b.askSome(m, pollCount)
		}
	}
	return next
}

// askSome has up to n holds ask now. A map's order differs each time, so all get a turn.
func (b *backlog) askSome(m *method, n int) {
	for _, h := range m.holds {
		if n--; n < 0 {
			return
		}
		b.advance(m, h.first, now())
	}
}
