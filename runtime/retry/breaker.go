package retry

import (
	"fmt"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/failure"
)

// A Breaker opens after Failures attempts in a row have found the upstream ill. Calls
// then fail at once for Cooldown, after which one goes through as a probe.
//
// It counts transport failures, timeouts, 5xx and whatever else [Policy.On] names,
// whether or not they are retried. A throttle or a cancellation counts for nothing.
// Any other reply ends the run of failures, and closes the breaker after a probe.
//
// Policies that point to one Breaker share it. Do not change its fields once in use.
type Breaker struct {
	Failures int
	Cooldown time.Duration

	state call.Breaker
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
// Unless it is inside an [*Error], it means that nothing was sent.
type BreakerError struct {
	refusal                  //nolint:unused // its method marks the error for an enclosing call
	RetryAfter time.Duration // until the next probe
}

type refusal = failure.Refusal //nolint:unused // as above

func (e *BreakerError) Error() string {
	return fmt.Sprintf("%v for another %v", ErrBreakerOpen, e.RetryAfter)
}

// Unwrap returns [ErrBreakerOpen].
func (e *BreakerError) Unwrap() error { return ErrBreakerOpen }
