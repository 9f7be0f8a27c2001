package quota

import (
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A streak is throttles with no accepted call between them.
type streak struct {
	began, last     int64   // when its first throttle, and the first of its latest round, were heard
	backoff         int64   // the length of its latest pause; 0 once the streak is over
	rate            float64 // what was allowed when it began; +Inf if anything was
	throttles       uint8   // up to minThrottles
	repeated        bool    // it followed another
	guessed         bool    // rate was unlimited, or a first guess, which counts a burst
	climbed         bool    // the curve had passed its second plateau
	lags            bool    // the server has been seen to take more than its rate for a while, as a bucket does
	prompt          bool    // it came within promptCalls of the last pause
	failedSlowdowns uint8   // how many streaks in a row have come although the pace had just been lowered
}

// ignoresPace reports whether throttles have been seen to come whatever the pace, as those
// of an overloaded server do. They still pause the key, but no longer slow it.
func (r *streak) ignoresPace() bool { return r.failedSlowdowns >= maxFailedSlowdowns }

const (
	minBackoff = 20 * millisecond

	// A plateau lasts at least this many seconds and calls. Each streak costs a pause and a
	// few throttles, so it also lasts this many times the streak before it and its hint.
	plateauTime    = 9 * second
	plateauCalls   = 70
	plateauStreaks = 2
	plateauHints   = 12

	// minEvidence is how many calls make a rate worth measuring on its own.
	minEvidence = 50
	// minThrottles is how many throttles in one streak cannot be put down to chance.
	minThrottles = 3
	// A streak within promptCalls of the last one suggests that nothing is left.
	promptCalls = 8
	// After maxFailedSlowdowns streaks that slowing down did not prevent, throttles are taken as stray.
	maxFailedSlowdowns = 4
)

// accepted ends a streak, if the call was sent after its pause.
func (p *pace) accepted(ticket step.Ticket) {
	if p.streak.backoff == 0 || ticket.At < p.paused {
		return
	}
	p.streak.backoff, p.held = 0, 0
	if p.streak.ignoresPace() {
		p.origin = mark{ticket.At, p.spent}
	} else if !p.streak.repeated || p.start-p.origin.permits >= minEvidence*max(ticket.Open, 1) {
		p.origin = mark{p.paused, p.start}
	}
	for i := range p.recent {
		p.recent[i] = p.origin
	}
}

// throttled pauses the key and, if told to learn, slows it. It reports whether the
// throttle is news, and not one more of the calls that were already under way.
func (p *pace) throttled(r *Rule, t *effectiveRule, heard int64, ticket step.Ticket, reply *step.Update, learn bool) (news bool) {
	p.spent -= ticket.Cost
	if news = ticket.At > p.streak.last || p.streak.began == 0; news {
		// Where calls take long, the accepted one that ends a streak may still be in flight.
		if p.streak.backoff == 0 || ticket.At-p.paused > 4*max(p.streak.backoff, second) {
			p.begin(r, t, ticket, reply.Latency)
		} else {
			p.streak.failedSlowdowns -= min(p.streak.failedSlowdowns, 1) // stray throttles seldom come twice in a row
		}
		first := max(minBackoff, reply.Latency/2)
		if p.ceiling != 0 {
			first = max(first, span(float64(ticket.Cost)/p.ceiling))
		}
		p.streak.last, p.streak.backoff = heard, min(max(2*p.streak.backoff, min(first, second)), r.Pushback)
		p.probe = min(4*reply.Latency, second)
		if reply.Span == 0 {
			p.paused = max(p.paused, heard+p.streak.backoff)
		}
	}
	if reply.Span > 0 {
		p.paused = max(p.paused, heard+min(reply.Span, r.Pushback))
	}
	if p.streak.backoff == 0 { // a straggler from a streak that is over
		return false
	}
	if p.streak.throttles = min(p.streak.throttles+1, minThrottles); p.streak.throttles == minThrottles {
		p.streak.failedSlowdowns = 0
	}
	if p.streak.ignoresPace() {
		return false
	}
	p.start = p.spent
	// With no number to go by, a few throttles at the end of many calls are evidence enough.
	p.streak.repeated = p.streak.repeated || t.limit == 0 && p.streak.throttles == minThrottles && p.spent-p.origin.permits >= minEvidence*ticket.Cost
	if learn && p.streak.repeated {
		p.estimate(r, max(ticket.Cost, 1), reply.Span)
	}
	return news
}

// begin starts a streak, and judges it by the one before.
func (p *pace) begin(r *Rule, t *effectiveRule, ticket step.Ticket, latency int64) {
	now := ticket.At + latency
	rate := math.Inf(1)
	if spacing := p.spacing(r, t); spacing > 0 {
		rate = spacing
	} else if t.limit > 0 {
		rate = t.rate
	}
	last, paced := p.streak, p.ceiling != 0
	p.streak = streak{
		began: now, rate: rate, repeated: paced || now < p.memory(r),
		guessed: math.IsInf(rate, 1) || paced && math.IsInf(last.rate, 1),
		climbed: paced && p.progress() > 1,
		lags:    paced && (last.lags || last.climbed && last.last == last.began && p.progress() < 0),
		prompt:  ticket.At-p.paused < 2*latency+span(promptCalls*float64(ticket.Cost)/rate),
	}
	switch {
	case !p.streak.repeated:
	case p.streak.prompt && last.prompt: // the server may have nothing left
		p.streak.failedSlowdowns = last.failedSlowdowns - min(last.failedSlowdowns, 1)
	case p.streak.prompt:
		p.streak.failedSlowdowns = last.failedSlowdowns
	case last.ignoresPace() || paced && p.progress() < 0:
		p.streak.failedSlowdowns = min(last.failedSlowdowns+1, maxFailedSlowdowns+2)
	}
}

// estimate sets the ceiling to what the server accepted between the end of the last
// streak and the end of this one. At both instants it had next to nothing left.
//
// Every guess errs on the high side. Too high a ceiling is corrected by the next
// throttle, and too low a one only by the curve.
func (p *pace) estimate(r *Rule, cost, hint int64) {
	end := p.streak.last + (p.paused-p.streak.last)/2 // a pause is longer than it needs to be
	since := func(m mark) float64 {
		return float64(max(p.spent-m.permits, 0)+cost) / float64(max(end-m.at, millisecond))
	}
	ceiling := since(p.origin)
	for _, m := range p.recent {
		// Callers may have been idle for some of the time, or the quota may have grown.
		ceiling = max(ceiling, 0.8*since(m))
	}
	if p.streak.climbed && !p.streak.lags && p.streak.last == p.streak.began {
		// The curve rose slowly to the first throttle, so the quota is just below its end.
		ceiling = max(ceiling, 0.96*p.streak.rate)
	}
	if !p.streak.guessed {
		ceiling = max(ceiling, 0.6*p.streak.rate) // one streak is little to go by
	}
	ceiling = min(ceiling, p.streak.rate*(1-steepness))
	p.ceiling = max(ceiling, float64(cost)/float64(r.Pushback))

	least := plateauTime
	if p.ceiling < 0.9*p.streak.rate {
		least /= 3 // after so large a step the ceiling is less sure
	}
	lasts := max(least+plateauHints*min(hint, second), plateauStreaks*(p.paused-p.streak.began))
	p.plateau = max(plateauCalls*float64(cost), p.ceiling*float64(lasts))
}

// memory returns the time until which a throttle counts as a repeat of the last streak.
func (p *pace) memory(r *Rule) int64 {
	if p.streak.began == 0 {
		return 0
	}
	return p.paused + min(max(2*minute, 2*r.Period, 10*min(p.paused-p.streak.began, r.Pushback/10)), r.Pushback)
}
