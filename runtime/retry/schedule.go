package retry

import (
	"context"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/call"
)

// A Schedule gives some failures waits and a count of retries of their own, as a
// when= line does. They need not be in [Policy.On], but [Policy.Except] still wins.
type Schedule struct {
	// When lists the failures. It may not be empty.
	When []Condition
	// Max, Backoff, Cap and Jitter are as in a [Policy].
	Max     int
	Backoff Backoff
	Cap     time.Duration
	Jitter  float64
	// Inherit takes those four from the policy instead. They must then be zero.
	Inherit bool
	// Before, unless nil, runs before each of these retries.
	Before *Before
}

// A Before mends the cause of a failure before the retry, as by refreshing a token.
//
// Calls that fail together share one run, and an attempt that began before the last
// run ended needs no other. Schedules that point to one Before share its runs.
type Before struct {
	// Run is given the attempt that began the run, and a context with that call's
	// values. No caller can cancel it; it ends after a minute. An error or a panic ends
	// all the calls that share the run.
	Run func(context.Context, Attempt) error

	state call.Before
}

// The waits of a policy that has no Backoff, besides defaultBackoff.
var (
	throttleBackoff = geometric{time.Second, 2}
	pollBackoff     = geometric{100 * time.Millisecond, 2}
)

const (
	throttleCap = 30 * time.Second
	pollCap     = 10 * time.Second
)

// waits is the part of a Policy or a Schedule that says how long to wait.
type waits struct {
	backoff Backoff
	cap     time.Duration
	jitter  float64
}

func (w *waits) Retry(n int, failed call.Attempt) (least, most time.Duration) {
	switch {
	case w.backoff != nil:
		return w.spread(w.ask(n, &failed))
	case failed.Throttled && failed.RetryAfter == 0:
		// The server has not said how long, but it certainly means more than milliseconds.
		least = w.capped(min(throttleBackoff.before(n), throttleCap))
		return least, least + least/2
	}
	return w.spread(defaultBackoff.before(n))
}

func (w *waits) Poll(n int, last call.Attempt) (least, most time.Duration) {
	switch {
	case w.backoff != nil:
		return w.spread(w.ask(n, &last))
	case w.cap > 0:
		return w.spread(pollBackoff.before(n))
	}
	return w.spread(min(pollBackoff.before(n), pollCap))
}

func (w *waits) ask(n int, a *call.Attempt) time.Duration {
	if backoff, ok := w.backoff.(counted); ok {
		return backoff.before(n)
	}
	return max(w.backoff.Wait(Attempt(*a)), 0)
}

func (w *waits) capped(wait time.Duration) time.Duration {
	if w.cap > 0 {
		return min(wait, w.cap)
	}
	return wait
}

// spread applies the cap, and then the jitter.
func (w *waits) spread(wait time.Duration) (least, most time.Duration) {
	most = w.capped(wait)
	cut := float64(most) * w.jitter
	if cut >= float64(most) {
		return 0, most
	}
	return most - time.Duration(cut), most
}
