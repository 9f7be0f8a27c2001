package quota

import (
	"cmp"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

// A report is the server's own count: the reading that is taken to be its latest,
// and what successive readings have shown about their meaning.
//
// A fixed and a sliding window are followed alike. Nothing comes back before the
// reset; after it, one call goes ahead, and its reply says how much did.
type report struct {
	expires int64 // 0 if there is no report
	sent    int64 // when the call that brought the reading was sent
	heard   int64
	resetAt int64

	limit     int64 // 0 if unknown
	remaining int64 // negative if unknown
	counted   int64 // how many of the permits ever sent the reading surely covers
	missed    int64 // permits of calls that returned since, and that it may not cover

	rate   float64 // at which the server's bucket refills; 0 for a window
	bucket bucket

	inferred
}

// maxRaise is how many times the user's own number a server's may be and replace it.
const maxRaise = 1000

func (p *report) isBucket() bool { return p.rate > 0 }

// replaces reports whether the server speaks of the very quota of the rule.
func (p *report) replaces(r *Rule) bool { return p.matches && !r.overridden }

// replacesBucket reports whether it has also shown that quota to be a bucket.
func (p *report) replacesBucket(r *Rule) bool {
	return p.replaces(r) && p.isBucket() && p.remaining >= 0 && r.share == 0
}

// correct returns the rate that the rule's own count keeps to.
func (p *report) correct(r *Rule) (limit, period int64) {
	switch {
	case p.replaces(r) && r.Limit > 0:
		return p.limit, r.Period
	case r.Limit == 0 && p.noReset:
		return p.limit, p.period
	}
	return r.Limit, r.Period
}

func (p *report) advance(traffic *traffic, now int64) {
	switch {
	case now >= p.expires:
		*p = report{}
	case p.isBucket():
		p.bucket.refill(now, p.rate)
	case p.wholePeriod && p.remaining < p.limit && now >= p.resetAt && now > max(traffic.last, p.heard)+p.period:
		// Every call of ours has left the window.
		p.remaining, p.counted, p.missed = p.limit, traffic.sent, 0
	}
}

// unseen returns the permits that the reading may not cover. A call in flight may be
// counted twice, but only until it returns.
func (p *report) unseen(traffic *traffic) int64 {
	return max(min(traffic.inFlight(), traffic.sent-p.counted), 0) + p.missed
}

func (p *report) left(traffic *traffic) float64 {
	if p.isBucket() {
		return float64(p.limit) - p.bucket.used
	}
	return float64(p.remaining - p.unseen(traffic))
}

func (p *report) ready(s *state, r *Rule, t *effectiveRule, now, cost int64, low bool) int64 {
	size, shared := float64(p.limit), now < p.sharedUntil || r.share > 0
	if p.isBucket() {
		// Unlike a window, a bucket loses nothing by never being emptied.
		reserve := min(2*float64(t.margin)*p.rate, size/8) + lowReserve(size, low)
		if shared {
			reserve += min(size/8, 32*float64(cost))
		}
		return min(p.bucket.ready(now, r.forFleet(cost)+reserve, size, p.rate), p.expires)
	}

	need, usable := cost+int64(lowReserve(size, low)), p.remaining
	if shared {
		// Others have calls in flight that no reading shows. So stop short of the end,
		// and slow down towards it.
		usable -= max(p.limit/64, min(p.limit/16, 3))
	}
	if p.limit > 0 {
		need = min(need, p.limit-(p.remaining-usable))
	}
	grant := usable
	if shared && usable > need {
		grant = max(usable/max(8, span(r.forFleet(1))), need)
	}
	unseen, interval := p.unseen(&s.traffic), float64(p.period)/max(size, 1)
	if unseen+need <= grant {
		if low && p.limit > 0 { // as in window.ready
			return p.resetAt - span(float64(usable-unseen-need+1)*interval/keptRate)
		}
		return now
	}

	probe := p.resetAt
	if p.limit > 0 && p.refill != header.Window {
		// A sliding window frees only its oldest call at the reset, which may not be enough.
		probe = max(probe, p.heard+min(span(float64(need-usable-1)*interval), r.Pushback))
	}
	if last := s.traffic.last; last >= probe {
		probe = last + max(min(2*s.latency.mean, second), millisecond)
		if p.limit > 0 {
			probe = max(probe, last+min(span(float64(need)*interval), r.Pushback))
		}
	}
	if unseen > p.missed && p.missed+need <= grant {
		// The calls in flight will say whether there is room.
		return min(probe, now+max(s.latency.mean/4, now-max(s.traffic.last, p.heard), millisecond))
	}
	return probe
}

// explains reports whether a reading accounts for a throttle, and so says when to
// come back. If not, some other limit of the server's was met.
func (p *report) explains(reading *header.Reading, cost int64) bool {
	return reading.Remaining >= 0 && reading.Remaining-reading.Rounding < cost && (reading.Reset >= 0 || p.period > 0)
}

// canBeKept reports whether a reading gives a count or a rate. A limit alone is neither.
func canBeKept(reading *header.Reading) bool {
	return reading.Remaining >= 0 || reading.Limit > 0 && reading.Period > 0
}

// hear takes in a reading that can be kept.
func (p *report) hear(s *state, r *Rule, t *effectiveRule, ticket step.Ticket, reply *step.Update) {
	reading, heard := reply.Reading, ticket.At+reply.Latency
	reading.Limit, reading.Period = min(max(reading.Limit, 0), maxCost), min(max(reading.Period, 0), maxSpan)
	reading.Reset = min(reading.Reset, maxSpan)
	if reading.Remaining >= 0 {
		reading.Remaining = min(max(reading.Remaining-reading.Rounding, 0), cmp.Or(reading.Limit, maxCost))
	}
	if !p.isSupersededBy(&reading, ticket.At, heard, t.margin) {
		if ticket.At > p.heard && !reply.Throttled {
			p.missed += ticket.Open // it comes from another counter, or from a cache
		}
		return
	}

	sameWindow := p.expires != 0 && reading.Limit == p.limit && ticket.At < p.resetAt
	if reading.Limit != p.limit {
		p.inferred = inferred{sharedUntil: p.sharedUntil}
	}
	rose := p.expires != 0 && reading.Remaining > p.remaining
	p.sent, p.heard, p.limit, p.remaining = ticket.At, heard, reading.Limit, reading.Remaining
	p.counted, p.missed = ticket.Mark+ticket.Open, 0
	p.learn(s, r, ticket, &reading, reply)

	linger := min(max(p.period, minute), r.Pushback)
	if p.rate = p.refillRate(r, &reading); p.isBucket() {
		if reading.Remaining >= 0 {
			used := float64(p.limit - p.remaining + p.unseen(&s.traffic))
			p.bucket = bucket{used: used, at: min(heard, ticket.At+t.margin), full: p.bucket.full}
		}
		p.resetAt = heard
		p.expires = heard + min(span(p.bucket.used/p.rate)+linger, r.Pushback)
		return
	}
	if rose && int64(reading.ResetError) > t.margin {
		// The reset is too inexact to show whether this is a new window, and lower readings
		// no longer show which of the calls that have returned came after this one.
		p.missed = max(s.traffic.sent-p.counted-p.unseen(&s.traffic), 0)
	}
	reset := int64(reading.Reset)
	if reset < 0 {
		reset = s.guessReset(t, heard)
	}
	resetAt := heard + min(reset, r.Pushback)
	if inexact := int64(reading.ResetError); sameWindow && reset < 10*inexact {
		// Each reading rounds up, so the earliest is the best. That matters only in a short
		// window, and a long one is safer with the latest, as some servers' times wobble.
		resetAt = max(min(resetAt, p.resetAt), resetAt-inexact)
	}
	p.resetAt, p.expires = resetAt, resetAt+linger
}

// isSupersededBy reports whether a reading is later than the one in force. Replies
// overtake each other, so unless quota has come back, the lower one is the later.
func (p *report) isSupersededBy(reading *header.Reading, sent, heard, margin int64) bool {
	switch {
	case p.expires == 0 || reading.Remaining < 0 || p.remaining < 0:
		return true
	case reading.Limit != p.limit: // another tier, or another of the server's quotas
		return sent > p.sent+margin || reading.Remaining < p.remaining && sent+margin >= p.sent
	case p.isBucket():
		return sent > p.heard || float64(reading.Remaining-p.remaining) <= float64(sent-p.sent)*p.rate
	case sent >= p.resetAt:
		return true
	case reading.Reset >= 0 && p.followsWindowOf(reading, sent, heard, margin):
		return false
	}
	return reading.Remaining <= p.remaining
}

// followsWindowOf reports whether a reading is of an earlier window than the one in force.
func (p *report) followsWindowOf(reading *header.Reading, sent, heard, margin int64) bool {
	reset, inexact := int64(reading.Reset), int64(reading.ResetError)
	if sent+margin+reset+inexact < p.sent {
		return true
	}
	// It may have ended before the reading in force was made, and surely ends before that one's does.
	return sent+reset-inexact <= p.heard && heard+reset+inexact < p.resetAt-(p.heard-p.sent)-inexact
}

// guessReset stands in for a reset time that the server does not give.
func (s *state) guessReset(t *effectiveRule, now int64) int64 {
	period := s.report.period
	if len(s.window.entries) > 0 && (period == 0 || period == t.period) {
		return max(s.window.expiry(0, t)-now, 0)
	}
	return cmp.Or(period, second)
}
