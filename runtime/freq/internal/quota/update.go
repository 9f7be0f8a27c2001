package quota

import (
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// nearlyFull is the fullness from which a throttle is put down to the rule's own number.
const nearlyFull = 0.9

func (s *state) update(r *Rule, now int64, u *step.Update) {
	if u.Pushback > 0 && u.Pushback != r.Pushback {
		callers := *r
		callers.Pushback = u.Pushback
		r = &callers
	}
	ticket := u.Ticket
	ticket.Cost, ticket.Open = min(ticket.Cost, maxCost), min(ticket.Open, maxCost)
	switch {
	case u.Kind == step.Reset:
		*s = state{since: now}
		return
	case u.Kind == step.Pause:
		s.pause(now, u.Span) // The caller has bounded it.
		return
	case ticket.At == 0:
		// The call was counted elsewhere, so there is nothing here to give back.
		ticket = step.Ticket{At: now - min(max(u.Latency, 0), now-1), Mark: s.traffic.arrived}
	case ticket.At < s.since:
		return
	}

	var t effectiveRule
	s.advance(r, &t, now)
	if t.isAbsurd(r, ticket.Cost) {
		ticket.Cost = ticket.Open // It was settled at a cost that was never charged.
	}
	switch u.Kind {
	case step.Finish:
		s.finish(r, &t, ticket, u)
	case step.Cancel:
		s.cancel(r, &t, now, ticket)
	case step.Settle:
		s.settle(r, &t, now, ticket, min(u.Cost, maxCost))
	default:
	}
}

func (s *state) pause(now, span int64) {
	s.pace.paused = max(s.pace.paused, now+min(span, maxSpan))
}

// finish takes note of what became of a call. A throttled call gets its permits back.
func (s *state) finish(r *Rule, t *effectiveRule, ticket step.Ticket, reply *step.Update) {
	s.traffic.finish(ticket)
	if reply.Latency < 0 {
		s.report.missed += ticket.Open // the server may have counted it
		return
	}
	heard := ticket.At + reply.Latency
	if cold := s.latency.add(ticket.At, reply.Latency); cold {
		// The first calls also set up connections, so nothing says how late they arrived.
		arrived := min(heard, ticket.At+min(t.period/2, 2*second))
		s.window.arrived, s.bucket.at = max(s.window.arrived, arrived), max(s.bucket.at, arrived)
	}
	if reply.Reported && canBeKept(&reply.Reading) {
		s.report.hear(s, r, t, ticket, reply)
	} else if !reply.Throttled {
		s.report.missed += ticket.Open
	}
	if !reply.Throttled {
		s.latency.relax(ticket.Open, t.limit)
		s.pace.accepted(ticket)
		return
	}

	explained := reply.Reported && s.report.explains(&reply.Reading, ticket.Cost)
	news := s.pace.throttled(r, t, heard, ticket, reply, !explained)
	if news && !explained && t.limit > 0 && s.pace.ceiling == 0 && s.fullness(t) >= nearlyFull {
		s.latency.widen(t.period)
	}
	s.refund(t, ticket, ticket.Cost)
	if r.Burst > 0 && !explained {
		s.bucket.used = max(s.bucket.used, t.size)
	}
}

// cancel gives back the permits of a call that the server has not counted.
func (s *state) cancel(r *Rule, t *effectiveRule, now int64, ticket step.Ticket) {
	s.traffic.finish(ticket)
	s.refund(t, ticket, ticket.Cost)
	s.pace.adjust(r, t, now, -ticket.Cost)
	if ticket.At >= s.report.sent {
		s.report.bucket.refund(ticket.At, float64(ticket.Open))
	}
}

func (s *state) refund(t *effectiveRule, ticket step.Ticket, permits int64) {
	// The window holds no more of a call than its limit.
	s.window.refund(ticket.At, min(ticket.Cost, t.limit)-min(ticket.Cost-permits, t.limit))
	s.bucket.refund(ticket.At, float64(permits))
}

// isAbsurd reports whether a settled cost is more likely a mistake than a reason to lose
// a whole window that is longer than pushback.
func (t *effectiveRule) isAbsurd(r *Rule, cost int64) bool {
	return t.limit > 0 && t.period+t.margin > r.Pushback && float64(cost) > 2*max(float64(t.limit), t.size)
}

// settle charges what a call owes beyond its estimate, or gives back the difference.
func (s *state) settle(r *Rule, t *effectiveRule, now int64, ticket step.Ticket, cost int64) {
	owed := max(cost, 0) - ticket.Cost
	switch {
	case owed > 0 && t.isAbsurd(r, cost):
		s.pause(now, r.Pushback)
		return
	case owed > 0:
		s.charge(r, t, now, owed)
		s.report.missed = min(s.report.missed+owed, maxCost)
	default:
		// What the server said is left stands until it says otherwise, as not all refund.
		s.refund(t, ticket, -owed)
		if t.span > 0 {
			// A server that charges as it works gained nothing while its bucket stood full.
			s.bucket.used = max(s.bucket.used, min(float64(s.traffic.inFlight()-ticket.Open+ticket.Cost+owed), t.size))
		}
	}
	s.pace.adjust(r, t, now, owed)
}
