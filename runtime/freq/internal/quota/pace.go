package quota

import "github.com/retrygen/retrygen/runtime/freq/internal/step"

// pace answers throttles. Each pauses the key. If they keep coming, calls are
// spaced at the rate that the server accepted between the last two streaks of them.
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

	streak streak
}

const (
	// steepness is how far below the ceiling the curve starts, and how far above it is
	// after two plateaus.
	steepness = 0.03
	// The curve ends at fifty times the ceiling.
	curveEnd = 6.5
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
func (p *pace) spacing(r *Rule, t *effectiveRule) float64 {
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

func (p *pace) take(r *Rule, t *effectiveRule, now, cost, late, reserved int64) {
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
		// A call that stood back for reserved permits must not waste their places as well.
		p.next = max(p.next, now-min(late, step.MaxCatchUp)-span(float64(reserved)/rate))
		p.next += min(span(float64(cost)/rate), max(r.Pushback, t.period))
	}
	if p.probe > 0 {
		p.probe, p.held = 0, now+p.probe
	}
	p.spent += cost
}

// adjust corrects what a call was charged.
func (p *pace) adjust(r *Rule, t *effectiveRule, now, permits int64) {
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

func (p *pace) expiry(r *Rule, lastCall int64) int64 {
	expiry := max(p.paused, p.next, p.memory(r))
	if p.ceiling != 0 {
		expiry = max(expiry, lastCall+min(10*minute, r.Pushback))
	}
	return expiry
}
