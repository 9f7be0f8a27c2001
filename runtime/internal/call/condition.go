package call

import (
	"context"
	"net/http"
	"slices"

	"github.com/retrygen/retrygen/runtime/internal/failure"
)

// Kinds is a set of the conditions that take no argument. Package retry documents them.
type Kinds uint16

// The kinds.
const (
	Standard Kinds = 1 << iota
	Connect
	Timeout
	IO
	Hinted
	Any
	Throttled
	ClientError // 4xx
	ServerError // 5xx
)

// Conditions match failed attempts.
type Conditions struct {
	Kinds        Kinds
	Statuses     []int
	ErrorTests   []func(error) bool
	AttemptTests []func(context.Context, Attempt) bool
}

// readWire reports whether the conditions can use a status, a hint or what was sent.
func (c *Conditions) readWire() bool {
	return c.Kinds&^(Any|Timeout) != 0 || len(c.Statuses) > 0 || len(c.AttemptTests) > 0
}

// A match says how conditions apply to a failure. A greater one wins.
type match uint8

const (
	noMatch match = iota
	// unsafeMatch is connect or throttled, when an earlier request of the same attempt
	// may have taken effect.
	unsafeMatch
	fullMatch
)

func (c *Conditions) match(ctx context.Context, e *evidence, a *Attempt) match {
	kinds := c.Kinds
	if kinds&Standard != 0 {
		kinds |= Connect | Throttled
	}
	switch {
	case kinds&Any != 0,
		kinds&Hinted != 0 && a.Hinted,
		kinds&ClientError != 0 && a.Status/100 == 4,
		kinds&ServerError != 0 && a.Status/100 == 5,
		slices.Contains(c.Statuses, a.Status),
		kinds&Standard != 0 && e.isStandardToRepeat(a),
		kinds&Timeout != 0 && (a.TimedOut || failure.Timeout(a.Err)),
		kinds&IO != 0 && e.isIO(a):
		return fullMatch
	}
	for _, test := range c.ErrorTests {
		if test(a.Err) {
			return fullMatch
		}
	}
	for _, test := range c.AttemptTests {
		if test(ctx, *a) {
			return fullMatch
		}
	}
	switch {
	case (kinds&Connect == 0 || !e.unsent) && (kinds&Throttled == 0 || !a.Throttled):
		return noMatch
	case e.maybeDone && !e.repeatable:
		return unsafeMatch
	}
	return fullMatch
}

// isStandardToRepeat is the part of standard that is only for calls that may be
// carried out twice.
func (e *evidence) isStandardToRepeat(a *Attempt) bool {
	if e.repeatable && (a.Status == http.StatusBadGateway || a.Hinted || e.advice == failure.Retry) {
		return true
	}
	return e.idempotent && (a.Status == http.StatusServiceUnavailable || a.Status == http.StatusGatewayTimeout || e.isIO(a))
}

func (e *evidence) isIO(a *Attempt) bool {
	return a.TimedOut || e.unsent || failure.IO(a.Err) || e.unanswered && failure.HungUp(a.Err)
}
