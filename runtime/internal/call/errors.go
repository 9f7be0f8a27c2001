package call

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// The reasons to stop. Package retry documents and exports them.
var (
	ErrExhausted         = errors.New("retries exhausted")
	ErrDeadline          = fmt.Errorf("no time left for another attempt (%w)", context.DeadlineExceeded)
	ErrRetryAfterTooLong = errors.New("the server asked for a longer wait than max-retry-after")
	ErrNotReplayable     = errors.New("the call cannot be repeated")
	ErrMaybeDone         = errors.New("an earlier request of the attempt may have taken effect")
	ErrPending           = errors.New("the result is still pending")
	ErrBudget            = errors.New("the retry budget is spent")
	ErrBreakerOpen       = errors.New("the breaker is open")
)

// These reach only observers.
var (
	ErrPanicked = errors.New("the call panicked")
	ErrBefore   = errors.New("the function to run before a retry failed")
	ErrQueue    = errors.New("the queue could not start the attempt")
)

// Errors makes the error types that package retry declares. They are declared there
// so that its documentation shows their fields, and it imports this package.
type Errors interface {
	GaveUp(GaveUp) error
	BreakerOpen(retryAfter time.Duration) error
	// BreakerWait returns the wait of a BreakerOpen error in err's chain, or 0.
	BreakerWait(err error) time.Duration
	Status(code int, header http.Header) error
	Panic(value any, stack []byte) error
}

// GaveUp has the fields of a retry.Error.
type GaveUp struct {
	Method     string
	Attempts   int
	Err        error
	Reason     error
	RetryAfter time.Duration
}
