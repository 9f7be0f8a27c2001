package durable

import (
	"container/heap"
	"time"
)

// A visit is one worker's time with one lane, and then with the call that it took from it.
type visit struct {
	*backlog
	method   *method
	id       Lane
	lane     *lane  // nil for an extra visit, and once the worker has left the lane
	paced    bool   // the lane is keeping up with a rule, or has been refused by one
	overdue  bool   // the lane's first call has been refused for too long
	passed   bool   // the call was admitted
	alone    bool   // the call is the one that may run alone
	finishes uint64 // the backlog's count when the visit began
}

// pass is told that the call was admitted. It frees the lane for its next visit, at next.
func (v *visit) pass(next time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.passed = true
	if l := v.lane; l != nil {
		h := l.hold
		l.extra.earn(1, v.workers)
		if v.leaveLocked(next); h != nil {
			v.letOut(v.method, h)
		}
	} else if l := v.method.lanes[v.id]; l != nil {
		l.extra.earn(2, v.workers) // one for the credit that this visit used
		v.method.passing = l
		v.signal()
	}
}

// leave ends a visit at which nothing was admitted. If r is not nil, the lane waits for what
// refused it. Otherwise its next visit is at next.
func (v *visit) leave(r *refusal, next time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.passed {
		return
	}
	if l := v.method.lanes[v.id]; l != nil {
		l.extra = noCredit
	}
	switch {
	case v.lane == nil: // an extra visit; the lane's own visit will find what stopped it
	case r != nil:
		v.wait(r)
	default:
		v.leaveLocked(next)
	}
}

func (v *visit) leaveLocked(next time.Time) {
	l, at := v.lane, instantOf(next)
	if at > now() {
		l.extra = noCredit
	}
	if l.hold != nil && l.hold.first == l {
		l.hold.overdue = 0
	}
	// A lane that has a hold to itself keeps it while it has due calls, and so keeps pace with the rule.
	if l.hold != nil && (len(l.hold.rest) > 0 || at > now()) {
		v.leaveHold(v.method, l)
	}
	v.putBack(min(l.at, at))
}

// putBack returns the lane to the heap, or forgets it if there is nothing to come back for.
func (v *visit) putBack(at instant) {
	m, l := v.method, v.lane
	v.lane, l.at = nil, never
	if at == never && l.hold == nil {
		delete(m.lanes, l.id)
		return
	}
	l.wasHeld = l.hold != nil
	heap.Push(m.heapOf(l), l)
	v.advance(m, l, at)
}

func (v *visit) end() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.method.busy--
	v.busy--
	v.endAlone()
	v.signal()
}
