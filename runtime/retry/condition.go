package retry

import (
	"context"
	"errors"
	"fmt"

	"github.com/retrygen/retrygen/runtime/internal/call"
)

// A Condition matches failed attempts, for [Policy.On] and [Policy.Except].
// Write your own with [If] or [When].
type Condition interface {
	// problem says what is wrong with the condition, if anything.
	problem() string
	addTo(*call.Conditions)
}

type (
	status      int
	statusClass int
	errorTest   func(error) bool
	attemptTest func(context.Context, Attempt) bool
)

// A Kind is a [Condition] that takes no argument.
type Kind int

// The kinds of failure.
const (
	// Standard matches what is safe to repeat. For any call, that is Connect and
	// Throttled. If the call has an idempotency key, is queued or is idempotent, it is
	// also Status(502), Hinted, and a server's own advice to retry. If the call is
	// idempotent, it is also IO, Status(503) and Status(504).
	Standard Kind = iota
	// Connect matches a request of which nothing was written: a dial that was refused
	// or timed out, a DNS failure, a failed TLS handshake, a proxy that refused.
	//
	// Connect and Throttled do not retry an attempt in which an earlier request may
	// have taken effect, unless the call is idempotent, keyed or queued; see [ErrMaybeDone].
	Connect
	// Timeout matches a network timeout, or the attempt's own Policy.Timeout.
	Timeout
	// IO matches any transport failure: Connect, Timeout, a reset, a server that hung
	// up, a reply cut short. It does not match a bad certificate, or the io.EOF that
	// ends a stream.
	IO
	// Hinted matches a failure that carries the server's wait hint.
	Hinted
	// Any matches every failure.
	Any
	// Throttled matches a request that the server declined for now: a 429 or 529, a 403
	// or 503 with a hint, or a vendor's own form of these. A spent balance is none.
	Throttled
)

// Status matches one HTTP status, from 400 to 599.
func Status(code int) Condition { return status(code) }

// StatusClass matches the HTTP statuses that start with a digit, 4 or 5.
func StatusClass(digit int) Condition { return statusClass(digit) }

// Is matches a failure for which [errors.Is] finds target.
func Is(target error) Condition {
	if target == nil {
		return nil
	}
	return If(func(err error) bool { return errors.Is(err, target) })
}

// As matches a failure with an E in its chain.
func As[E error]() Condition {
	return If(func(err error) bool {
		_, ok := errors.AsType[E](err)
		return ok
	})
}

// If matches a failure whose error passes test.
func If(test func(error) bool) Condition {
	if test == nil {
		return nil
	}
	return errorTest(test)
}

// When matches a failed attempt that passes test, which also gets the caller's
// context.
func When(test func(context.Context, Attempt) bool) Condition {
	if test == nil {
		return nil
	}
	return attemptTest(test)
}

func (k Kind) addTo(c *call.Conditions) {
	c.Kinds |= [...]call.Kinds{
		Standard: call.Standard, Connect: call.Connect, Timeout: call.Timeout, IO: call.IO,
		Hinted: call.Hinted, Any: call.Any, Throttled: call.Throttled,
	}[k]
}

func (s status) addTo(c *call.Conditions) { c.Statuses = append(c.Statuses, int(s)) }

func (s statusClass) addTo(c *call.Conditions) {
	c.Kinds |= [...]call.Kinds{4: call.ClientError, 5: call.ServerError}[s]
}

func (t errorTest) addTo(c *call.Conditions) { c.ErrorTests = append(c.ErrorTests, t) }

func (t attemptTest) addTo(c *call.Conditions) {
	c.AttemptTests = append(c.AttemptTests, func(ctx context.Context, a call.Attempt) bool { return t(ctx, Attempt(a)) })
}

func (errorTest) problem() string   { return "" }
func (attemptTest) problem() string { return "" }

func (k Kind) problem() string {
	if k < Standard || k > Throttled {
		return fmt.Sprintf("want one of this package's kinds, got Kind(%d)", int(k))
	}
	return ""
}

func (s status) problem() string {
	if s < 400 || s > 599 {
		return fmt.Sprintf("want a status from 400 to 599, got %d", int(s))
	}
	return ""
}

func (s statusClass) problem() string {
	if s != 4 && s != 5 {
		return fmt.Sprintf("want the status class 4xx or 5xx, got %dxx", int(s))
	}
	return ""
}
