package retry

import (
	"fmt"
	"sync"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/failure"
)

// A Breaker opens after Failures retryable failures in a row. Calls then fail at
// once for Cooldown, after which one goes through as a probe: an answer closes
// the breaker, a retryable failure opens it again. Policies that point to one
// Breaker share it. Do not change its fields once in use.
type Breaker struct {
	Failures int
	Cooldown time.Duration

	mu     sync.Mutex
	state  BreakerState
	failed int
	until  time.Time
	// round grows with each change of state. An attempt counts only in the round
	// that admitted it, so a slow one cannot undo what later ones found.
	round uint64
}

// BreakerState is a state that a [Breaker] has entered.
type BreakerState int

// The states of a Breaker.
const (
	BreakerClosed BreakerState = iota
	BreakerOpen
	BreakerProbing
)

func (s BreakerState) String() string { return [...]string{"closed", "open", "probing"}[s] }

// A BreakerError is an open [Breaker]'s refusal. It matches [ErrBreakerOpen].
// Bare, it means that nothing was sent.
type BreakerError struct {
	refusal

	RetryAfter time.Duration // until the next probe
}

func (e *BreakerError) Error() string {
	return fmt.Sprintf("%v for another %v", ErrBreakerOpen, e.RetryAfter)
}

// Unwrap returns [ErrBreakerOpen].
func (e *BreakerError) Unwrap() error { return ErrBreakerOpen }

type refusal = failure.Refusal

// health is what an attempt showed of the upstream.
type health int

const (
	unknown health = iota
	healthy
	failing
)

// admit lets an attempt through in the returned round, unless left is positive.
func (b *Breaker) admit() (round uint64, beganProbing bool, left time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.state == BreakerClosed {
		return b.round, false, 0
	}
	if left = time.Until(b.until); left > 0 {
		return 0, false, left
	}
	if beganProbing = b.state == BreakerOpen; beganProbing {
		b.enter(BreakerProbing)
	}
	// A slow probe is joined by another after each Cooldown. The first answer counts.
	b.until = time.Now().Add(b.Cooldown)
	return b.round, beganProbing, 0
}

// record counts an attempt's outcome and reports any new state.
func (b *Breaker) record(round uint64, h health) (state BreakerState, changed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if round != b.round {
		return b.state, false
	}
	probe := b.state == BreakerProbing
	switch {
	case h == failing:
		if b.failed++; probe || b.failed >= b.Failures {
			b.enter(BreakerOpen)
			b.until = time.Now().Add(b.Cooldown)
		}
	case h == healthy && probe:
		b.enter(BreakerClosed)
	case h == healthy:
		b.failed = 0
	case probe:
		b.until = time.Time{} // it showed nothing, so the next call may try
	}
	return b.state, round != b.round
}

func (b *Breaker) enter(state BreakerState) {
	b.state, b.failed = state, 0
	b.round++
}

// refusesFor returns how long admit would refuse, and changes nothing.
func (b *Breaker) refusesFor() (time.Duration, BreakerState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.state == BreakerClosed {
		return 0, b.state
	}
	return time.Until(b.until), b.state
}
