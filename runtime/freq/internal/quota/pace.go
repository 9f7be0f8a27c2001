package quota

import (
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// pace answers throttles. Each pauses the key. If they keep coming, calls are
// spaced at the rate that the server accepted between the last two runs of them.
//
// That rate is only known to have been enough, so the pace follows a cubic curve
// through it: a little below at first, long near it, and then ever faster above
// it, until the server objects again. The curve advances with the permits that are
// spent, so a key that is idle proves nothing.
type pace struct {
	next   int64 // when spacing allows the next call
	paused int64
	// After a pause one call goes ahead. The rest wait until it is accepted, or until
	// held, by when a throttle would have come back.
	probe, held int64

	ceiling float64 // permits a nanosecond; 0 while calls are not paced
	plateau float64 // the permits after which the curve reaches the ceiling
	start   int64   // what had been spent when the curve began

	spent  int64   // permits, less those that were throttled or given back
	origin mark    // where the server was last seen to have nothing left
	recent [2]mark // spent, as of up to 1 and 32 seconds ago

	run run
}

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
}

const (
	// steepness is how far below the ceiling the curve starts, and how far above it is
	// after two plateaus.
	steepness = 0.03
	// The curve ends at fifty times the ceiling.
	curveEnd = 6.5

	// A plateau lasts at least this many seconds and calls. Each run costs a pause and a
	// few throttles, so it also lasts this many times the run before it and its hint.
	plateauTime  = 9 * second
	plateauCalls = 70
	plateauRuns  = 2
	plateauHints = 12

	// minEvidence is how many calls make a rate worth measuring on its own.
	minEvidence  = 50
	minThrottles = 3
	minBackoff   = 20 * millisecond
	// maxLateness is how much of a waiter's late start the next calls make up for.
	maxLateness = 20 * millisecond
)

func (p *pace) progress() float64 { return max(float64(p.spent-p.start), 0)/p.plateau - 1 }

// rate returns the learned pace, or 0.
func (p *pace) rate() float64 {
	if p.ceiling == 0 {
		return 0
	}
	x := p.progress()
	return p.ceiling * (1 + steepness*x*x*x*max(x, 1))
}

// spacing returns the rate at which calls are spaced, or 0.
func (p *pace) spacing(r *Rule, t *terms) float64 {
	if p.ceiling != 0 {
		if rate := p.rate(); p.progress() < curveEnd && (t.limit == 0 || rate < t.rate) {
			return rate
		}
		p.ceiling = 0
	}
	if r.Smooth && r.Burst == 0 {
		return t.rate
	}
	return 0
}

func (p *pace) take(r *Rule, t *terms, now, cost, late int64) {
	if p.origin.at == 0 {
		p.origin.at = now
	}
	if now-p.recent[0].at > second {
		for i := range p.recent {
			if now-p.recent[i].at > second<<(5*i) {
				p.recent[i] = mark{now, p.spent}
			}
		}
	}
	if rate := p.spacing(r, t); rate > 0 {
		p.next = max(p.next, now-min(late, maxLateness))
		p.next += min(span(float64(cost)/rate), max(r.Pushback, t.period))
	}
	if p.probe > 0 {
		p.probe, p.held = 0, now+p.probe
	}
	p.spent += cost
}

// adjust corrects what a call was charged.
func (p *pace) adjust(r *Rule, t *terms, now, permits int64) {
	if rate := p.spacing(r, t); rate > 0 && permits < 0 {
		p.next = max(p.next-span(float64(-permits)/rate), min(p.next, now))
	} else if rate > 0 {
		p.next = max(p.next, min(max(p.next, now)+span(float64(permits)/rate), now+r.Pushback))
	}
	if p.ceiling != 0 {
		permits = min(permits, int64(p.plateau)) // one absurd cost must not end the curve
	}
	p.spent += permits
}

// accepted ends a run, if the call was sent after its pause.
func (p *pace) accepted(ticket step.Ticket) {
	if p.run.backoff == 0 || ticket.At <= p.run.last {
		return
	}
	p.run.backoff, p.held = 0, 0
	here := mark{p.paused, p.start}
	if !p.run.repeated || p.start-p.origin.permits >= minEvidence*max(ticket.Open, 1) {
		p.origin = here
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
			p.begin(r, t, heard)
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
	p.start = p.spent
	// With no number to go by, a few throttles at the end of many calls are evidence enough.
	p.run.throttles = min(p.run.throttles+1, minThrottles)
	p.run.repeated = p.run.repeated || t.limit == 0 && p.run.throttles == minThrottles && p.spent-p.origin.permits >= minEvidence*ticket.Cost
	if learn && p.run.repeated {
		p.estimate(r, max(ticket.Cost, 1), reply.Span)
	}
	return news
}

func (p *pace) begin(r *Rule, t *terms, now int64) {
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

func (p *pace) expiry(r *Rule, lastCall int64) int64 {
	expiry := max(p.paused, p.next, p.memory(r))
	if p.ceiling != 0 {
		expiry = max(expiry, lastCall+min(10*minute, r.Pushback))
	}
	return expiry
}
