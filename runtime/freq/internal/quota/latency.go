package quota

import "cmp"

// latency measures round trips, to tell how much later than another a request may
// reach the server. That is the margin which is added to every period.
type latency struct {
	first           int64 // when the first reply came
	samples         int64 // up to latencyMemory
	mean, deviation int64
	extra           int64 // what throttles have added to the margin
}

const (
	// latencyMemory is about how many round trips the estimates cover.
	latencyMemory = 64
	// A round trip's spread is often the server's work, which says nothing about when
	// the request arrived. So it counts only up to maxJitter, or 1% of a long period.
	maxJitter = 100 * millisecond
	// However steady round trips are, a busy machine may hold a request up. So a window's
	// margin is at least minMargin, or 2% of a short period. A small bucket cannot afford that.
	minMargin = 20 * millisecond
)

func (l *latency) margin(period int64) int64 {
	jitter := min(l.deviation*3, max(maxJitter, period/100))
	if l.samples < 4 { // too few to go by
		jitter = min(cmp.Or(period, second)/10+l.mean, maxJitter)
	}
	// A long period can afford to cover a new connection or a pause of the process too.
	return jitter + min(period/200, second) + l.extra
}

// add records a round trip. It reports whether the call was sent before any reply
// had come.
func (l *latency) add(sent, took int64) (cold bool) {
	if l.first == 0 {
		l.first, l.mean = sent+took, took
	}
	l.samples = min(l.samples+1, latencyMemory)
	l.deviation += (max(took-l.mean, l.mean-took) - l.deviation) / l.samples
	l.mean += (took - l.mean) / l.samples
	return sent <= l.first
}

// widen answers a throttle that came although the rule was kept.
func (l *latency) widen(period int64) {
	l.extra = min(l.extra+l.margin(period)/4, max(period/4, l.deviation*4))
}

// relax lets the extra margin fade over some thirty quotas' worth of accepted calls.
func (l *latency) relax(cost, limit int64) {
	if l.extra > 0 && limit > 0 {
		l.extra -= span(float64(l.extra) * float64(min(cost, limit)) / float64(limit) / 32)
	}
}
