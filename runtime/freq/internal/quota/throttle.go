package quota

import (
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A run is throttles with no accepted call between them.
type run struct {
	began, last int64   // when its first throttle, and the first of its latest round, were heard
	backoff     int64   // the length of its latest pause; 0 once the run is over
	rate        float64 // what was allowed when it began; +Inf if anything was
	throttles   uint8   // up to minThrottles
	repeated    bool    // it followed another
	guessed     bool    // rate was unlimited, or a first guess, which counts a burst
	climbed     bool    // the curve had passed its second plateau
	lags        bool    // the server has been seen to take more than its rate for a while, as a bucket does
	prompt      bool    // it came within promptCalls of the last pause
	futile      uint8   // how many runs in a row have come although the pace had just been lowered
}

// isStray reports whether throttles have been seen to come whatever the pace, as those
// of an overloaded server do. They still pause the key, but no longer slow it.
func (r *run) isStray() bool { return r.futile >= maxFutile }

const (
	minBackoff = 20 * millisecond

	// A plateau lasts at least this many seconds and calls. Each run costs a pause and a
	// few throttles, so it also lasts this many times the run before it and its hint.
	plateauTime  = 9 * second
	plateauCalls = 70
	plateauRuns  = 2
	plateauHints = 12

	// minEvidence is how many calls make a rate worth measuring on its own.
	minEvidence = 50
	// minThrottles is how many throttles in one run cannot be put down to chance.
	minThrottles = 3
	// A run within promptCalls of the last one suggests that nothing is left.
	promptCalls = 8
	// After maxFutile runs that slowing down did not prevent, throttles are taken as stray.
	maxFutile = 4
)

// accepted ends a run, if the call was sent after its pause.
func (p *pace) accepted(ticket step.Ticket) {
	if p.run.backoff == 0 || ticket.At <= p.run.last {
		return
	}
	p.run.backoff, p.held = 0, 0
	if p.run.isStray() {
		p.origin = mark{ticket.At, p.spent}
	} else if !p.run.repeated || p.start-p.origin.permits >= minEvidence*max(ticket.Open, 1) {
		p.origin = mark{p.paused, p.start}
	}
	for i := range p.recent {
		p.recent[i] = p.origin
	}
}

// throttled pauses the key and, if told to learn, slows it. It reports whether the
// throttle is news, and not one more of the calls that were already under way.
func (p *pace) throttled(r *Rule, t *terms, heard int64, ticket step.Ticket, reply *step.Update, learn bool) (news bool) {
	p.spent -= ticket.Cost
	if news = ticket.At > p.run.last || p.run.began == 0; news {
		// Where calls take long, the accepted one that ends a run may still be in flight.
		if p.run.backoff == 0 || ticket.At-p.paused > 4*max(p.run.backoff, second) {
			p.begin(r, t, ticket, reply.Latency)
		} else {
			p.run.futile -= min(p.run.futile, 1) // stray throttles seldom come twice in a row
		}
		first := max(minBackoff, reply.Latency/2)
		if p.ceiling != 0 {
			first = max(first, span(float64(ticket.Cost)/p.ceiling))
		}
		p.run.last, p.run.backoff = heard, min(max(2*p.run.backoff, min(first, second)), r.Pushback)
		p.probe = min(4*reply.Latency, second)
		if reply.Span == 0 {
			p.paused = max(p.paused, heard+p.run.backoff)
		}
	}
	if reply.Span > 0 {
		p.paused = max(p.paused, heard+min(reply.Span, r.Pushback))
	}
	if p.run.backoff == 0 { // a straggler from a run that is over
		return false
	}
	if p.run.throttles = min(p.run.throttles+1, minThrottles); p.run.throttles == minThrottles {
		p.run.futile = 0
	}
	if p.run.isStray() {
		return false
	}
	p.start = p.spent
	// With no number to go by, a few throttles at the end of many calls are evidence enough.
	p.run.repeated = p.run.repeated || t.limit == 0 && p.run.throttles == minThrottles && p.spent-p.origin.permits >= minEvidence*ticket.Cost
	if learn && p.run.repeated {
		p.estimate(r, max(ticket.Cost, 1), reply.Span)
	}
	return news
}

// begin starts a run, and judges it by the one before.
func (p *pace) begin(r *Rule, t *terms, ticket step.Ticket, latency int64) {
	now := ticket.At + latency
	rate := math.Inf(1)
	if spacing := p.spacing(r, t); spacing > 0 {
		rate = spacing
	} else if t.limit > 0 {
		rate = t.rate
	}
	last, paced := p.run, p.ceiling != 0
	p.run = run{
		began: now, rate: rate, repeated: paced || now < p.memory(r),
		guessed: math.IsInf(rate, 1) || paced && math.IsInf(last.rate, 1),
		climbed: paced && p.progress() > 1,
		lags:    paced && (last.lags || last.climbed && last.last == last.began && p.progress() < 0),
		prompt:  ticket.At-p.paused < 2*latency+span(promptCalls*float64(ticket.Cost)/rate),
	}
	switch {
	case !p.run.repeated:
	case p.run.prompt && last.prompt: // the server may have nothing left
		p.run.futile = last.futile - min(last.futile, 1)
	case p.run.prompt:
		p.run.futile = last.futile
	case last.isStray() || paced && p.progress() < 0:
		p.run.futile = min(last.futile+1, maxFutile+2)
	}
}

// estimate sets the ceiling to what the server accepted between the end of the last
// run and the end of this one. At both instants it had next to nothing left.
//
// Every guess errs on the high side. Too high a ceiling is corrected by the next
// throttle, and too low a one only by the curve.
func (p *pace) estimate(r *Rule, cost, hint int64) {
	end := p.run.last + (p.paused-p.run.last)/2 // a pause is longer than it needs to be
	since := func(m mark) float64 {
		return float64(max(p.spent-m.permits, 0)+cost) / float64(max(end-m.at, millisecond))
	}
	ceiling := since(p.origin)
	for _, m := range p.recent {
		// Callers may have been idle for some of the time, or the quota may have grown.
		ceiling = max(ceiling, 0.8*since(m))
	}
	if p.run.climbed && !p.run.lags && p.run.last == p.run.began {
		// The curve rose slowly to the first throttle, so the quota is just below its end.
		ceiling = max(ceiling, 0.96*p.run.rate)
	}
	if !p.run.guessed {
		ceiling = max(ceiling, 0.6*p.run.rate) // one run is little to go by
	}
	ceiling = min(ceiling, p.run.rate*(1-steepness))
	p.ceiling = max(ceiling, float64(cost)/float64(r.Pushback))

	least := plateauTime
	if p.ceiling < 0.9*p.run.rate {
		least /= 3 // after so large a step the ceiling is less sure
	}
	lasts := max(least+plateauHints*min(hint, second), plateauRuns*(p.paused-p.run.began))
	p.plateau = max(plateauCalls*float64(cost), p.ceiling*float64(lasts))
}

// memory returns the time until which a throttle counts as a repeat of the last run.
func (p *pace) memory(r *Rule) int64 {
	if p.run.began == 0 {
		return 0
	}
	return p.paused + min(max(2*minute, 2*r.Period, 10*min(p.paused-p.run.began, r.Pushback/10)), r.Pushback)
}
