package freq

import (
	"math"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

const (
	// margin is how much further ahead than a round trip permits are asked for, so that a
	// late timer or a slow reply leaves none unused.
	margin = int64(10 * time.Millisecond)
	// maxAhead bounds that on a very slow path.
	maxAhead = int64(500 * time.Millisecond)

	// Where no answer says when to come back, the store is asked again after a sixteenth of
	// the time since it last granted anything, within these bounds.
	minPoll = int64(2 * time.Millisecond)
	maxPoll = int64(50 * time.Millisecond)

	// A key is leased only if its rule earns this many of its calls in a lease's life, and
	// this process has lately made minBusy in that time.
	minLeased = 10
	minBusy   = 4
)

// prefetch is the part of a remote that keeps its buffer filled. Waiters never ask the store
// about the key that they wait for: one request at a time asks for them all.
type prefetch struct {
	refill  *request // under way, or nil
	asked   step.Ask // by the last refill
	askedAt int64
	askAt   int64 // when the next is due
	// refusal is the answer to the last refill, if that was refused.
	refusal struct {
		step.Verdict // with Wait as a time
		from         source
		err          error
	}
	servedAt   int64 // when the waiters were last granted anything; 0 if there are none
	turnaround int64 // the longest that refills have lately taken
	claiming   bool  // the store may hold a claim of this process

	recent, recentAt int64 // permits that calls have wanted lately
	leasing          bool  // a request for a lease is under way

	renewAt int64
	timer   *time.Timer
	timerAt int64 // 0 if the timer is not set
}

// peek decides n from the buffer, or says that the store must be asked.
func (r *remote) peek(n *need, now int64) {
	r.expire(now)
	switch l, due := r.buffer.find(n.cost); {
	case l != nil && due > now:
		n.verdict, n.from = step.Verdict{Count: l.count, Wait: due - now}, l.from
	case l != nil:
	case n.place != nil && !n.place.parked:
		n.verdict, n.from, n.err = r.refusal.Verdict, max(r.refusal.from, fromStore), r.refusal.err
		n.verdict.Wait = max(n.verdict.Wait-now, 0)
		n.draining = n.verdict.Wait == 0 && n.rule.Inflight == 0
	default:
		n.mustAsk = true
	}
}

func (r *remote) takeBuffered(cost, now int64) portion {
	r.noteDemand(cost, now)
	return r.buffer.take(cost)
}

// expire gives back the permits that have not been used in time. If the buffer has all that the
// first waiter needs, those stay, as it has been woken for them.
func (r *remote) expire(now int64) {
	var keep int64
	if q := r.cell.queue; q != nil && !q.first().parked && q.first().cost <= r.buffer.permits() {
		keep = q.first().cost
	}
	r.giveBack(now-step.LeaseLife-1, keep, now)
}

// giveBack gives back the permits that are due by then, except the first keep of them.
func (r *remote) giveBack(by, keep, now int64) {
	// A Cancel returns spaced permits only if no later one builds on them. Under mixed costs that
	// would lose much of what is granted for waiters, so theirs are settled at nothing instead.
	kind := step.Cancel
	if r.limit != nil && r.rule.Smooth && r.cell.queue != nil {
		kind = step.Settle
	}
	r.buffer.expire(by, keep, func(p portion) { r.submit(step.Update{Kind: kind, Ticket: p.ticket}, p.from, now) })
}

// ahead is how far ahead permits are asked for. Under a rule with a ban they are not, as
// another call might be banned over a permit that then goes unused.
func (r *remote) ahead() int64 {
	if r.rule.Ban > 0 {
		return 0
	}
	return min(max(r.turnaround, r.roundTrip.Load())+margin, maxAhead)
}

func (r *remote) noteDemand(cost, now int64) {
	if lives := (now - r.recentAt) / (step.LeaseLife + r.roundTrip.Load()); lives > 0 {
		r.recent, r.recentAt = r.recent>>min(lives, 63), now
	}
	r.recent = min(r.recent+cost, maxPermits)
}

// spare returns how many permits to lease with a call's: about what the process has lately
// used in a lease's life, and 1% of the limit at most.
func (r *remote) spare(ask step.Ask, now int64) int64 {
	r.noteDemand(ask.Cost, now)
	rate := r.rate(r.cell)
	if r.leasing || r.recent < minBusy*ask.Cost || r.rule.Ban > 0 || rate.Period == 0 || ask.Priority == int8(Low) ||
		float64(rate.Limit)/float64(rate.Period)*step.LeaseLife < minLeased*float64(ask.Cost) {
		return 0
	}
	spare := min(r.recent, rate.Limit/100)
	r.leasing = spare > 0
	return spare
}

// plan does what is due for the key, and sets its timer for what will be. It runs whenever
// the cell is unlocked, and reports whether the key must then be sent to the store.
func (r *remote) plan(now int64) (send bool) {
	r.expire(now)
	next := int64(math.MaxInt64)
	if q := r.cell.queue; q != nil {
		next = r.planRefill(q, now)
	} else if r.refill == nil && r.servedAt != 0 {
		if r.claiming {
			r.push(step.Request{Update: step.Update{Kind: step.Withdraw}})
		}
		r.servedAt, r.claiming, r.asked = 0, false, step.Ask{}
	}
	for i := range r.buffer {
		if expiry := r.buffer[i].dueAt(r.buffer[i].Permits) + step.LeaseLife + 1; expiry > now {
			next = min(next, expiry)
			break
		}
	}
	// The store is to hear of held permits, and of those that passed without it, even if no call comes.
	if r.held > 0 || r.inOutage.owes(now) {
		if r.renewAt > now {
			next = min(next, r.renewAt)
		} else {
			r.stale = true
		}
	}
	r.wakeAt(next, now)

	send = !r.sending && (r.stale || len(r.requests) > 0)
	r.sending = r.sending || send
	return send
}

// planRefill asks for the waiters' permits if it is time, and otherwise returns when it will be.
func (r *remote) planRefill(q *queue, now int64) (next int64) {
	if r.servedAt == 0 {
		r.servedAt = now
	}
	first, have := q.first(), r.buffer.permits()
	priority := first.rank.priority
	for priority > Low && q.costFrom(priority) <= have {
		priority--
	}
	wanted := q.costFrom(priority) - have
	if r.refill != nil || wanted <= 0 && !first.parked {
		return math.MaxInt64
	}
	ask := step.Ask{Cost: min(first.cost, wanted), Priority: int8(priority), Peek: first.parked}
	if first.parked || have < first.cost {
		// A cost is granted whole. Gathered in parts, it could come on top of a later allowance.
		ask.Cost, ask.Priority = first.cost, int8(first.rank.priority)
	}
	// The last refusal holds for no smaller cost and no other priority.
	if ask.Cost < r.asked.Cost || r.asked.Cost == 0 || ask.Priority != r.asked.Priority || ask.Peek != r.asked.Peek {
		r.askAt, r.refusal.Verdict, r.refusal.err = 0, step.Verdict{}, nil
	}
	if r.askAt > now {
		return r.askAt
	}

	request := step.Request{Ask: step.Ask{Cost: ask.Cost, Priority: ask.Priority}, Waited: now - r.servedAt}
	if began := first.began.Load(); began > 0 {
		request.Waited = now - began // It has lost a turn at another rule, and goes first here.
	}
	switch {
	case first.parked:
		request.Kind = step.Claim
	case r.localWait(first.cost, now) > r.ahead():
		request.Kind = step.Look
	default:
		if have < first.cost {
			r.giveBack(math.MaxInt64, 0, now)
			wanted += have
		}
		request.More, request.Ahead, request.Claims = min(max(wanted-ask.Cost, 0), maxPermits), r.ahead(), true
		if r.askAt > 0 {
			request.Ask.Late = now - r.askAt
		}
	}
	r.refill, r.asked, r.askedAt = r.push(request), ask, now
	return math.MaxInt64
}

// localWait is how long a Hybrid rule's count in memory would hold a call up.
func (r *remote) localWait(cost, now int64) int64 {
	if !r.local {
		return 0
	}
	verdict, _ := r.take(r.cell, now, step.Ask{Cost: cost, Peek: true})
	return verdict.Wait
}

// refilled takes the answer to a refill, and says when the next is due.
func (r *remote) refilled(q *request, now int64) {
	roundTrip, answer := r.roundTrip.Load(), &q.Answer
	r.turnaround = max(min(now-r.askedAt, 3*roundTrip), r.turnaround*15/16)
	r.refill, r.refusal.Verdict, r.refusal.from, r.refusal.err = nil, step.Verdict{}, q.from, q.err
	r.claiming = r.claiming || q.Kind != step.Look
	poll, rest := min(max((now-r.servedAt)/16, minPoll), maxPoll), int64(0)
	switch {
	case q.Kind == step.Claim:
		rest = step.PollEvery
	case q.Kind == step.Look:
		rest = max(r.localWait(q.Ask.Cost, now)-r.ahead(), 0)
	case answer.Allowed():
		var granted int64
		for _, grant := range answer.Grants {
			granted += grant.Permits
		}
		if r.servedAt, r.claiming = now, granted < q.Ask.Cost+q.More; r.claiming && q.from == fromStore {
			rest = minPoll
		}
	default:
		r.refusal.Verdict = answer.Verdict
		r.refusal.Wait += now
		if rest = answer.Wait; r.stale && r.rule.Inflight > 0 {
			rest = 0 // A permit has been released since the request went out.
		} else if rest == 0 {
			rest = poll
		} else if q.from == fromStore {
			// The request is to arrive just after the permit comes within reach. An algorithm
			// that grants nothing ahead is then asked until it is due.
			rest = max(rest-roundTrip-r.ahead()+minPoll, min(poll, rest-roundTrip))
			// Another process may have had the claim, which this one outranks by waiting.
			rest = min(rest, max(4*q.Waited, 2*margin))
		}
	}
	r.askAt = now + min(rest, step.PollEvery)
	r.cell.queue.wake()
}

// wakeAt has plan run again by then.
func (r *remote) wakeAt(at, now int64) {
	if at == math.MaxInt64 || r.timerAt != 0 && r.timerAt <= at {
		return
	}
	if r.timerAt = at; r.timer == nil {
		r.timer = time.AfterFunc(time.Duration(at-now), r.timerFired)
	} else {
		r.timer.Reset(time.Duration(at - now))
	}
}

// timerFired may run after r is retired. It then plans for the cell's new remote, if there is one.
func (r *remote) timerFired() {
	r.slot.Lock()
	r.timerAt = 0
	r.unlock(&r.slot, r.cell)
}
