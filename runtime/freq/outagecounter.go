package freq

import (
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/limit"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

const (
	// outageWait is the RetryAfter of a refusal for an outage.
	outageWait = int64(time.Second)
	// unknownShare is the share of a key that this process has not used lately.
	unknownShare = 0.1
)

// An outageCounter counts one key while the store cannot, as the rule's Outage says.
type outageCounter struct {
	step.Counter // nil if every call is refused
	remote       *remote
	passed       int64 // permits that the store does not know of
	paused       bool  // there has been a pause that the store does not know of
}

func (r *remote) newOutageCounter(now int64, since time.Time) *outageCounter {
	o, rate, share := &outageCounter{remote: r}, r.rate(r.cell), 1.0
	outage := r.rule.Outage
	if outage.kind == outageRefuse {
		return o
	}
	if outage.kind == outageShare {
		at, known := now, false
		if !since.IsZero() {
			at -= int64(time.Since(since)) // The other processes have taken nothing from Redis since.
		}
		if share, known = r.replica.Share(rate, at); !known {
			share = unknownShare
		}
	}
	o.Counter = r.replica.Counter(rate, now, share, r.held)

	switch outage.kind {
	case outagePass:
		open := &fixedRate{Counter: new(limit.Rule).NewCounter(), rate: step.Rate{Limit: maxPermits, Period: 1}}
		open.Update(rate, now, step.Update{Kind: step.Pause, Span: o.Usage(rate, now).Paused})
		o.Counter = open
	case outageLocal:
		own := r.rule
		own.Smooth, own.Burst, own.Reset = own.Smooth || own.Quota, min(own.Burst, outage.limit), nil
		algorithm, stated := own.limitAlgorithm(), step.Rate{Limit: int64(outage.limit), Period: int64(outage.period)}
		o.Counter = &fixedRate{Counter: algorithm.NewCounter(), rate: stated, capacity: algorithm.Capacity(stated), within: o.Counter}
	}
	return o
}

// decide answers a request that the store could not.
func (o *outageCounter) decide(q *request, now int64) {
	r := o.remote
	switch q.Kind {
	case step.Take:
		q.Answer = step.Answer{Verdict: step.Verdict{Wait: outageWait}, Grants: q.grant[:0]}
		switch {
		case q.abandoned:
		case o.Counter == nil:
			q.err = ErrOutage
		case r.keyLimit == nil && r.rule.Outage.kind != outagePass:
			q.err = ErrTooManyKeys
		default:
			o.take(q, now)
		}
	case step.SetRate, step.Reset, step.Look:
		q.err = ErrOutage
	case step.Cancel, step.Finish, step.Settle, step.Pause:
		u := q.Update
		if u.Ticket.At, u.Ticket.Mark = 0, 0; q.from >= fromOutage {
			u.Ticket = q.portion.ticket
		}
		o.update(now, u)
	}
}

func (o *outageCounter) take(q *request, now int64) {
	verdict, ticket := o.Take(o.remote.rate(o.remote.cell), now, q.Ask)
	if verdict.Outcome == step.TooLarge {
		q.err = ErrOutage // The cost is too large only for this process's share.
		return
	}
	if q.Answer.Verdict = verdict; verdict.Allowed() {
		q.Answer.Grants = append(q.Answer.Grants, step.Grant{Permits: q.Ask.Cost, Ticket: ticket})
		o.charge(q.Ask.Cost)
	}
}

func (o *outageCounter) charge(permits int64) {
	if o.remote.rule.Outage.kind != outagePass {
		o.passed = min(max(o.passed+permits, 0), maxPermits)
	}
}

// update does nothing to a nil outage counter.
func (o *outageCounter) update(now int64, u step.Update) {
	if o != nil && o.Counter != nil {
		o.Update(o.remote.rate(o.remote.cell), now, u)
		o.paused = o.paused || u.Kind == step.Pause || u.Throttled
		if u.Kind == step.Cancel || u.Kind == step.Settle {
			o.charge(u.Cost - u.Ticket.Cost)
		}
	}
}

// owes reports whether the store has missed anything that still matters. The outage counter may be nil.
func (o *outageCounter) owes(now int64) bool {
	if o == nil || o.Counter == nil || o.passed <= 0 && !o.paused {
		return false
	}
	usage := o.Usage(o.remote.rate(o.remote.cell), now)
	return o.passed > 0 && usage.Used > 0 || o.paused && usage.Paused > 0
}

// appendUnreported appends the requests that tell the store what it missed.
func (o *outageCounter) appendUnreported(requests []*step.Request, now int64) []*step.Request {
	if !o.owes(now) {
		return requests
	}
	usage := o.Usage(o.remote.rate(o.remote.cell), now)
	if used := min(o.passed, usage.Used); used > 0 {
		requests = append(requests, &step.Request{Update: step.Update{Kind: step.Settle, Cost: used}})
	}
	if o.paused && usage.Paused > 0 {
		requests = append(requests, &step.Request{Update: step.Update{Kind: step.Pause, Span: usage.Paused}})
	}
	return requests
}

// A fixedRate is a counter with a rate of its own. A call must also pass within, if that is set.
type fixedRate struct {
	step.Counter
	rate     step.Rate
	capacity int64 // the greatest cost that Counter takes at once
	within   step.Counter
	last     [2]step.Ticket // of the latest call: its own, and within's
}

func (c *fixedRate) Take(rate step.Rate, now int64, ask step.Ask) (step.Verdict, step.Ticket) {
	if c.within == nil {
		return c.Counter.Take(c.rate, now, ask)
	}
	peek := ask
	peek.Peek = true
	if verdict, _ := c.within.Take(rate, now, peek); !verdict.Allowed() {
		return c.within.Take(rate, now, ask)
	}
	// A quota's permits are spaced here, whatever its burst. A cost above that leaves a debt.
	own := ask
	if ask.Cost <= c.rate.Limit {
		own.Cost = min(ask.Cost, c.capacity)
	}
	verdict, ticket := c.Counter.Take(c.rate, now, own)
	if verdict.Allowed() && !ask.Peek {
		c.Counter.Update(c.rate, now, step.Update{Kind: step.Settle, Ticket: ticket, Cost: ask.Cost, Span: c.rate.Period})
		_, c.last[0] = c.Counter.Take(c.rate, now, peek) // for the Mark, which a debt moves
		_, c.last[1] = c.within.Take(rate, now, ask)
	}
	return verdict, c.last[1]
}

func (c *fixedRate) Update(rate step.Rate, now int64, u step.Update) {
	if c.within != nil {
		c.within.Update(rate, now, u)
		if u.Ticket.At == c.last[1].At && u.Ticket.Mark == c.last[1].Mark {
			u.Ticket.Mark = c.last[0].Mark
		}
	}
	c.Counter.Update(c.rate, now, u)
}

func (c *fixedRate) Usage(rate step.Rate, now int64) step.Usage {
	if c.within == nil {
		return c.Counter.Usage(c.rate, now)
	}
	return c.within.Usage(rate, now)
}

func (c *fixedRate) Expiry(rate step.Rate) int64 {
	if c.within == nil {
		return c.Counter.Expiry(c.rate)
	}
	return max(c.Counter.Expiry(c.rate), c.within.Expiry(rate))
}
