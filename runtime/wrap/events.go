package wrap

import (
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
)

// A StartEvent begins a call, or one turn of a queued call.
type StartEvent struct {
	Method string
	Queued bool
}

// An AttemptEvent follows each attempt that returned.
type AttemptEvent struct {
	Method   string
	Member   string
	Number   int // from 1
	Duration time.Duration
	Failure
}

// A Failure describes an attempt's error. It is zero for a success.
type Failure struct {
	Err error
	// ErrorType is the HTTP status in digits, else "connect", "timeout" or "io",
	// else the name of Err's Go type.
	ErrorType  string
	Status     int           // the HTTP status, or 0
	RetryAfter time.Duration // the server's hint, or 0
	Throttled  bool          // the server declined the request for now
}

// A WaitEvent comes before the wait for a retry or a poll, and after a wait for a permit.
type WaitEvent struct {
	Method   string
	Member   string // of the attempt before, or of the permit
	Reason   WaitReason
	Duration time.Duration
}

// A WaitReason says what set the length of a wait.
type WaitReason string

// The reasons to wait.
const (
	WaitBackoff    WaitReason = "backoff"
	WaitRetryAfter WaitReason = "retry-after"
	WaitLimit      WaitReason = "limit"
	WaitPoll       WaitReason = "poll"
)

// A RefusalEvent says that a rule refused an attempt.
type RefusalEvent struct {
	Method     string
	Member     string
	Rule       string
	Banned     bool // the key is banned, perhaps by this call
	RetryAfter time.Duration
}

// A BreakerEvent says that a call of Method changed a breaker's state.
type BreakerEvent struct {
	Method string
	Member string
	State  retry.BreakerState
}

// A StoreEvent says that a call found Redis out of reach, or back.
type StoreEvent struct {
	Method    string
	Reachable bool
}

// A HedgeEvent says that a second attempt was started beside a slow one.
type HedgeEvent struct {
	Method string
	Member string        // that the second attempt goes to
	Delay  time.Duration // for which the first had run
}

// A FallbackEvent says that a call's fallback is about to give its outcome.
type FallbackEvent struct {
	Method  string
	Outcome Outcome // of the call itself, which its EndEvent has too
}

// An EndEvent ends a call, or one turn of a queued call.
type EndEvent struct {
	Method   string
	Member   string // of the last attempt
	Queued   bool
	Outcome  Outcome
	Attempts int
	Duration time.Duration
	Failure  // of the last attempt
}

// An Outcome says how a call ended.
type Outcome string

// The outcomes. From Exhausted on, the wrapper gave up or never began.
const (
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"      // and was not retryable
	Rescheduled Outcome = "rescheduled" // a queued call will have another attempt
	Panicked    Outcome = "panicked"

	Exhausted         Outcome = "exhausted"
	Canceled          Outcome = "canceled"
	OutOfTime         Outcome = "out-of-time"
	RetryAfterTooLong Outcome = "retry-after-too-long"
	NotReplayable     Outcome = "not-replayable"
	MaybeDone         Outcome = "maybe-done"
	Pending           Outcome = "pending" // polling gave up
	BeforeFailed      Outcome = "before-failed"
	BudgetSpent       Outcome = "budget-spent"
	BreakerOpen       Outcome = "breaker-open"
	Limited           Outcome = "limited"
	BadCharge         Outcome = "bad-charge"  // a nil on the way to a key, or an impossible cost
	NotStarted        Outcome = "not-started" // a queued call could not be read, or stored as running
)

// A QueueEvent says what became of a queued call.
type QueueEvent struct {
	Method   string
	ID       string // differs for each call, so it is no label
	Change   QueueChange
	Attempts int
}

// A QueueChange is a step in the life of a queued call.
type QueueChange string

// The changes.
const (
	QueueAccepted    QueueChange = "accepted"
	QueueRescheduled QueueChange = "rescheduled"
	QueueSucceeded   QueueChange = "succeeded"
	QueueFailed      QueueChange = "failed"
	QueueCanceled    QueueChange = "canceled"
	QueueSetAside    QueueChange = "set-aside"
)
