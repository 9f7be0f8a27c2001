package quota

import (
	"cmp"
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

// inferred is what successive readings of one limit have shown.
type inferred struct {
	period      int64         // stated or measured; 0 if neither
	refill      header.Refill // as stated, or Bucket once readings have shown that
	wholePeriod bool          // period is not just the longest reset that was seen
	matches     bool          // period is the rule's, so the server's limit replaces the rule's
	noReset     bool          // the server states a rate, but no reset

	// An earlier reading, to compare the next ones with.
	earlier struct{ used, reset, resetAt int64 }

	// exhaustedAt is the value of traffic.sent at which the server's count would reach zero if
	// only this program spent it. A count that falls faster shows that others do.
	exhaustedAt int64
	sharedUntil int64
}

func (p *report) learn(s *state, r *Rule, ticket step.Ticket, reading *header.Reading, reply *step.Update) {
	used, reset, inexact := p.limit-p.remaining, int64(reading.Reset), int64(reading.ResetError)
	measurable := p.limit > 0 && p.remaining >= 0 && reset >= 0
	switch {
	case reading.Refill != header.Unstated:
		p.refill = reading.Refill
	case !measurable:
	case p.limit == r.Burst: // the user has said so
		p.refill = header.Bucket
	case p.remaining == 0 && reply.Span > 0 && reply.Span+2*inexact < reset/2:
		// A window would have nothing to give so long before its reset.
		p.refill = header.Bucket
	default:
		p.tellBucketFromWindow(ticket.At, p.heard, used, reset, inexact)
	}

	switch {
	case reading.Period > 0:
		p.period, p.wholePeriod, inexact = int64(reading.Period), true, 0
	case !measurable:
	case p.refill == header.Bucket:
		// The fewer permits are missing, the more their rounding distorts the period.
		scale := float64(p.limit) / float64(max(used, 1))
		if p.period == 0 || used >= 10+20*reading.Rounding && reset >= 10*inexact {
			p.period = span(float64(reset) * scale)
		}
		inexact = 0
	case used <= ticket.Open+p.unseen(&s.traffic): // the window began with our calls
		p.period, p.wholePeriod = reset, true
	default:
		p.period = max(p.period, reset)
	}
	p.noReset = reading.Period > 0 && p.period <= r.Pushback && p.limit > 0 && (reset < 0 || p.remaining < 0) && reading.Refill != header.Bucket
	p.matches = r.Limit > 0 && !r.overridden && p.limit > 0 && p.limit/maxRaise <= r.Limit && p.period > 0 &&
		math.Abs(float64(p.period-r.Period)) <= float64(r.Period/8+min(inexact, r.Period/2))

	if p.remaining >= 0 {
		exhaustedAt := max(p.remaining+p.counted, 1)
		if p.exhaustedAt != 0 && (reply.Throttled && p.explains(reading, ticket.Cost) || p.remaining+2*reading.Rounding < p.exhaustedAt-s.traffic.sent) {
			p.sharedUntil, p.exhaustedAt = p.heard+10*min(p.likelyPeriod(), r.Pushback), exhaustedAt
		}
		p.exhaustedAt = max(p.exhaustedAt, exhaustedAt)
	}
}

// likelyPeriod errs on the long side while the period is only the longest reset that was seen.
func (m *inferred) likelyPeriod() int64 {
	if m.wholePeriod {
		return max(m.period, second)
	}
	return max(m.period, minute)
}

// tellBucketFromWindow compares a reading with an earlier one whose reset has not
// come yet. A window's reset only draws nearer. A bucket's recedes, in proportion to
// what is missing from it.
func (m *inferred) tellBucketFromWindow(sent, heard, used, reset, inexact int64) {
	if e := &m.earlier; heard < e.resetAt && e.used > 0 {
		growth := float64(used) / float64(e.used)
		expected := float64(e.reset) * growth
		tolerance := float64(inexact)*(1+growth) + expected/float64(e.used)
		switch {
		case used > e.used && reset > e.reset+inexact && math.Abs(float64(reset)-expected) <= tolerance:
			if m.refill != header.Bucket {
				m.refill, m.period = header.Bucket, 0
			}
		case used > e.used && reset <= e.reset && expected-float64(reset) > 2*tolerance:
			m.refill = header.Unstated
		default:
			return // too little has changed to tell
		}
	}
	// The reset may have been rounded up, so it is sure not to come only until a little sooner.
	m.earlier.used, m.earlier.reset, m.earlier.resetAt = used, reset, sent+reset-inexact
}

// refillRate returns the permits a nanosecond that come back, or 0 for a window.
func (p *report) refillRate(r *Rule, reading *header.Reading) float64 {
	used := p.limit - p.remaining - reading.Rounding
	switch {
	case p.limit == 0 || p.refill != header.Bucket && p.remaining >= 0:
		return 0
	case p.remaining >= 0 && reading.Reset > 0 && used > 0 && (reading.Period == 0 || reading.Reset >= 10*reading.ResetError):
		// A stated period may be that of the rate, where the limit is the size of a burst.
		return max(float64(used)-0.5, 0.5) / float64(reading.Reset)
	case p.period == 0 && r.Limit > 0:
		return float64(r.Limit) / float64(r.Period)
	}
	return float64(p.limit) / float64(cmp.Or(p.period, minute))
}
