package standin

import (
	"cmp"
	"math"
	"time"
)

// Algorithm is how a vendor counts.
type Algorithm int

// The algorithms, and what "reset" means under each.
const (
	Sliding Algorithm = iota // when the oldest request leaves the window
	Fixed                    // when the window ends
	Bucket                   // when the bucket is full again
)

func (a Algorithm) String() string {
	return [...]string{"sliding window", "fixed window", "bucket"}[a]
}

// A counter is one algorithm's state. Call advance before the other methods.
type counter interface {
	advance(now time.Time)
	wait(now time.Time, cost int) time.Duration // 0 if there is room
	add(now time.Time, cost int)
	standing(now time.Time) (remaining int, reset time.Duration)
}

type slidingWindow struct {
	config *Config
	log    []admission
	used   int
}

type admission struct {
	expires time.Time
	cost    int
}

func (w *slidingWindow) advance(now time.Time) {
	for len(w.log) > 0 && !w.log[0].expires.After(now) {
		w.used, w.log = w.used-w.log[0].cost, w.log[1:]
	}
}

func (w *slidingWindow) wait(now time.Time, cost int) time.Duration {
	excess := w.used + cost - w.config.Limit
	if excess <= 0 {
		return 0
	}
	for _, a := range w.log {
		if excess -= a.cost; excess <= 0 {
			return a.expires.Sub(now)
		}
	}
	return w.config.Period
}

func (w *slidingWindow) add(now time.Time, cost int) {
	w.used, w.log = w.used+cost, append(w.log, admission{now.Add(w.config.Period), cost})
}

func (w *slidingWindow) standing(now time.Time) (int, time.Duration) {
	if len(w.log) == 0 {
		return w.config.Limit, 0
	}
	return w.config.Limit - w.used, w.log[0].expires.Sub(now)
}

type fixedWindow struct {
	config *Config
	ends   time.Time
	used   int
}

func (w *fixedWindow) advance(now time.Time) {
	if late := now.Sub(w.ends); late >= 0 {
		w.ends, w.used = now.Add(w.config.Period-late%w.config.Period), 0
	}
}

func (w *fixedWindow) wait(now time.Time, cost int) time.Duration {
	if w.used+cost <= w.config.Limit {
		return 0
	}
	return w.ends.Sub(now)
}

func (w *fixedWindow) add(_ time.Time, cost int) { w.used = max(w.used+cost, 0) }

func (w *fixedWindow) standing(now time.Time) (int, time.Duration) {
	return w.config.Limit - w.used, w.ends.Sub(now)
}

type bucket struct {
	config *Config
	at     time.Time
	used   float64
}

func (b *bucket) size() float64 { return float64(cmp.Or(b.config.Burst, b.config.Limit)) }

func (b *bucket) refillTime(permits float64) time.Duration {
	return time.Duration(math.Ceil(permits * float64(b.config.Period) / float64(b.config.Limit)))
}

func (b *bucket) advance(now time.Time) {
	refilled := float64(now.Sub(b.at)) * float64(b.config.Limit) / float64(b.config.Period)
	b.at, b.used = now, max(b.used-refilled, 0)
}

func (b *bucket) wait(_ time.Time, cost int) time.Duration {
	const roundingError = 1e-6
	return b.refillTime(max(b.used+float64(cost)-b.size()-roundingError, 0))
}

func (b *bucket) add(_ time.Time, cost int) { b.used = max(b.used+float64(cost), 0) }

func (b *bucket) standing(time.Time) (int, time.Duration) {
	return int(b.size() - b.used), b.refillTime(b.used)
}
