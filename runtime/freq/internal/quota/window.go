package quota

import (
	"slices"
	"time"
)

const (
	// maxEntries bounds a window's memory whatever its limit.
	maxEntries = 20
	// lowBatches is how many batches of low calls in a period fit in that without merging.
	lowBatches = 16
)

// A window is a sliding log of permits. Neighbouring entries are merged, always
// into the later one, so it may free a permit late but never early.
type window struct {
	entries []mark // oldest first
	used    int64
	expired int64 // the time of the last entry that was dropped
	arrived int64 // no permit counts from earlier than this
}

func (w *window) expiry(i int, t *effectiveRule) int64 {
	return max(w.entries[i].at+t.margin, w.arrived) + t.span
}

func (w *window) expire(now int64, t *effectiveRule) {
	n := 0
	for ; n < len(w.entries) && w.expiry(n, t) <= now; n++ {
		w.used -= w.entries[n].permits
		w.expired = w.entries[n].at
	}
	if n > 0 {
		w.entries = slices.Delete(w.entries, 0, n)
	}
}

// ready returns when there is room for cost. A cost above the limit needs an empty window.
func (w *window) ready(t *effectiveRule, now, cost int64, low bool) int64 {
	room := t.limit - w.used - min(cost+int64(lowReserve(t.size, low)), t.limit)
	var ready int64
	for i := 0; i < len(w.entries) && (room < 0 || low); i++ {
		// A low call leaves enough for others to keep going until each entry expires.
		ready = max(ready, w.expiry(i, t)-span(float64(room+1)/(keptRate*t.rate)))
		room += w.entries[i].permits
	}
	// A trickle of low calls would be merged, and so held for longer than the period. In a
	// crowded log they go in batches: when an entry expires, or a while after the last change.
	if n := len(w.entries); low && n > maxEntries/2 {
		if changed := max(w.entries[n-1].at, w.expired+t.margin+t.span); ready > changed {
			ready = max(ready, min(w.expiry(0, t), changed+t.period/lowBatches))
		}
	}
	return max(ready, now)
}

func (w *window) add(r *Rule, t *effectiveRule, now, cost int64) {
	if w.used += cost; w.expired == 0 {
		w.expired = now - 1 // any earlier ticket is from before the key was dropped
	}
	at, last := now, len(w.entries)-1
	if r.NextReset != nil {
		// A call sent just before the reset may arrive after it.
		if at = now + t.margin; last < 0 || w.entries[last].at <= at {
			at = nextReset(r, t, at)
		}
	}
	// Permits within about a thousandth of the period share an entry. Comparing the
	// times' high bits keeps a steady stream from extending one entry for ever.
	if last >= 0 && (at <= w.entries[last].at || at^w.entries[last].at < t.period>>9) {
		w.entries[last] = mark{max(at, w.entries[last].at), w.entries[last].permits + cost}
		return
	}
	if n := len(w.entries); n == maxEntries {
		w.mergeClosest()
	} else if n == cap(w.entries) { // append would grow it past maxEntries
		w.entries = append(make([]mark, 0, min(3*n+1, maxEntries)), w.entries...)
	}
	w.entries = append(w.entries, mark{at, cost})
}

func nextReset(r *Rule, t *effectiveRule, at int64) int64 {
	if reset := r.NextReset(time.Unix(0, r.epoch+at)); !reset.IsZero() {
		return reset.UnixNano() - r.epoch
	}
	return at + t.period // the calendar has run out
}

// mergeClosest merges the two neighbours that lose the least by it.
func (w *window) mergeClosest() {
	loss := func(i int) float64 {
		return float64(w.entries[i].permits) * float64(w.entries[i+1].at-w.entries[i].at)
	}
	best := 0
	for i := range len(w.entries) - 1 {
		if loss(i) < loss(best) {
			best = i
		}
	}
	w.entries[best+1].permits += w.entries[best].permits
	w.entries = slices.Delete(w.entries, best, best+1)
}

// refund gives back permits that were taken at the given time, if they still count.
func (w *window) refund(at, permits int64) {
	i := slices.IndexFunc(w.entries, func(e mark) bool { return e.at >= at })
	if i < 0 || at <= w.expired {
		return
	}
	permits = min(permits, w.entries[i].permits)
	w.entries[i].permits -= permits
	w.used -= permits
}
