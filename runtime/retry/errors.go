package retry

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/call"
)

// Reasons for giving up, as found in [Error.Reason].
var (
	// ErrExhausted means that Policy.Max retries were made, or a Schedule's.
	ErrExhausted = call.ErrExhausted
	// ErrDeadline means that the next attempt could not start before the context's
	// deadline or Policy.TotalTimeout. It matches context.DeadlineExceeded.
	ErrDeadline = call.ErrDeadline
	// ErrRetryAfterTooLong means that the server's hint passed Policy.MaxRetryAfter.
	ErrRetryAfterTooLong = call.ErrRetryAfterTooLong
	// ErrNotReplayable means that the attempt used up an argument, such as a reader.
	ErrNotReplayable = call.ErrNotReplayable
	// ErrMaybeDone means that a request was unsent or throttled, but that one before it
	// in the same attempt may have taken effect, such as a POST that was redirected.
	ErrMaybeDone = call.ErrMaybeDone
	// ErrPending means that polling gave up. The reason matches why it did, too.
	ErrPending = call.ErrPending
	// ErrBudget means that the Budget had no retry to spare.
	ErrBudget = call.ErrBudget
	// ErrBreakerOpen is matched by a *BreakerError.
	ErrBreakerOpen = call.ErrBreakerOpen
)

// An Error says that a call gave up on a retryable failure. [errors.Is] and
// [errors.As] reach both that failure and the reason.
type Error struct {
	Method     string
	Attempts   int
	Err        error         // the last failure; nil after a pending result
	Reason     error         // ErrExhausted, the context's error and cause, a limiter's refusal, ...
	RetryAfter time.Duration // the server's last hint, or 0
}

func (e *Error) Error() string {
	var text strings.Builder
	if e.Method != "" {
		text.WriteString(e.Method + ": ")
	}
	noun := "attempts"
	if e.Attempts == 1 {
		noun = "attempt"
	}
	fmt.Fprintf(&text, "gave up after %d %s: %v", e.Attempts, noun, e.Reason)
	if e.RetryAfter > 0 {
		fmt.Fprintf(&text, " (retry after %v)", e.RetryAfter)
	}
	if e.Err != nil {
		fmt.Fprintf(&text, ": %v", e.Err)
	}
	return text.String()
}

// Timeout reports whether the last failure was a timeout, as its own Timeout method
// would. A *url.Error, and so [os.IsTimeout], asks only the error that it wraps.
func (e *Error) Timeout() bool {
	cause, ok := errors.AsType[timeoutError](cmp.Or(e.Err, e.Reason))
	return ok && cause.Timeout()
}

type timeoutError interface {
	error
	Timeout() bool
}

// Unwrap returns the last failure and the reason.
func (e *Error) Unwrap() []error {
	if e.Err == nil {
		return []error{e.Reason}
	}
	return []error{e.Err, e.Reason}
}

// A PanicError carries a panic out of an asynchronous call or a [Before].
type PanicError struct {
	Value any // nil if the goroutine ended with runtime.Goexit
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("the call panicked: %v", e.Value) }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
