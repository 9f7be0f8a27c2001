package call

import (
	"cmp"
	"sync"
	"time"
)

const (
	defaultHedgeShare = 0.1
	// hedgeReserve is how many hedges a method starts with, and can save up.
	hedgeReserve = 10
	// hedgeAim is the part of the budget that a learned delay aims to use. The rest
	// keeps a hedge in hand when slow attempts come close together.
	hedgeAim = 0.8
	// hedgeSamples is how many attempts are timed before the first hedge.
	hedgeSamples = 10
	// hedgeStep is the share by which a slow attempt lengthens a learned delay.
	hedgeStep = 0.02
)

// A hedger holds one method's budget for hedges, and the delay that it has learned.
type hedger struct {
	share float64
	auto  bool

	mu      sync.Mutex
	tokens  float64
	delay   float64 // in nanoseconds
	samples int
}

func newHedger(p *Policy) *hedger {
	return &hedger{share: cmp.Or(p.BudgetShare, defaultHedgeShare), auto: p.HedgeAuto, tokens: hedgeReserve, delay: float64(p.Hedge)}
}

// begin returns how long an attempt may run alone. A call's first attempt pays into the budget.
func (h *hedger) begin(first bool) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if first {
		h.tokens = min(h.tokens+h.share, hedgeReserve)
	}
	if h.auto && h.samples < hedgeSamples {
		return forever
	}
	return time.Duration(h.delay)
}

// learn moves the delay towards the one that a chosen share of attempts exceed. It
// needs to know only which did, so a cancelled attempt's unknown length does not matter.
func (h *hedger) learn(took time.Duration, late bool) {
	if !h.auto {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	aim := hedgeAim * h.share
	switch {
	case h.samples < hedgeSamples:
		// The mean is too short, but a short delay corrects itself quickly.
		h.samples++
		h.delay += (float64(took) - h.delay) / float64(h.samples)
	case late:
		h.delay *= 1 + hedgeStep*(1-aim)
	default:
		h.delay *= 1 - hedgeStep*aim
	}
	h.delay = min(max(h.delay, float64(time.Millisecond)), float64(time.Hour))
}

// spend takes n hedges from the budget, or gives them back if n is negative.
func (h *hedger) spend(n float64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tokens < n {
		return false
	}
	h.tokens -= n
	return true
}
