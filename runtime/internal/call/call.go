// Package call is the engine that makes a call under a policy and its rules. Direct,
// by-hand, async and queued calls all drive it.
//
// Read from [call.loop]. Each attempt is admitted (admit.go, pool.go), sent (send.go)
// and judged (verdict.go). Then the call ends, or decides how long to wait
// (decide.go). A queued call takes the same steps, one attempt for each turn
// (queued.go).
//
// Only [Runner] is generic, so that a client with hundreds of result types compiles
// the engine once.
package call

import (
	"context"
	"fmt"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/replay"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// State is what a call carries from one attempt to the next. A queue stores it.
type State struct {
	Attempts int       // made so far, with polls and hedges
	Polls    int       // the attempts that followed a pending result, and so are not retries
	Retries  []int     // the retries made under each of the policy's Schedules; may be shorter
	Start    time.Time // when the call began, if the policy needs to know
	Deadline time.Time // from the policy's TotalTimeout; zero for none
	Key      string    // the idempotency key, if any
	Account  string    // the account that a write of unknown fate binds the call to
	Tried    []Tried   // the members of a pool that have failed it
	Err      error     // the last attempt's failure
}

// A call is one call in progress. It lives on its caller's stack. Its task is passed
// beside it, as the compiler would move the task's closures to the heap if it were
// a field.
type call struct {
	State
	plan    *Plan
	ctx     context.Context
	streams *replay.Set // nil if the arguments hold none
	charges charges
	entry   entry
	turn    *Turn      // nil unless the call is queued
	racing  *admission // set in the copies that the two sides of a hedge work on

	nested   bool // ctx has a scope, which must not show through to the attempts
	disabled bool // no retries
	polled   bool // an attempt had a pending result

	last       attempt
	firstScope *scope.Scope
	hedges     int     // among the Attempts
	receipt    receipt // for the retry that the budget paid for
	began      time.Duration

	err error // for the caller
}

// An entry is the point at which a call starts.
type entry uint8

const (
	fromStart     entry = iota
	fromOutcome         // the fast path has made the first attempt
	fromAdmission       // one side of a hedge, which only sends
)

// run takes a call to its end, or a queued call to the end of its turn.
func (c *call) run(t *task) {
	if c.entry == fromAdmission {
		c.err = c.send(t, c.racing)
		return
	}
	stop := ErrPanicked
	defer func() { c.cleanUp(t, stop) }()
	c.begin()
	if c.turn != nil {
		stop = c.takeTurn(t)
	} else {
		stop = c.end(t, c.loop(t))
	}
}

// loop makes attempts until one needs no other, or until it has a reason to stop.
func (c *call) loop(t *task) (stop error) {
	for {
		if refusal := c.attempt(t); refusal != nil {
			return refusal
		}
		if !c.wantsAnother() {
			return nil
		}
		wait, stop := c.decide()
		if stop != nil {
			return stop
		}
		if err := c.prepareNext(t, wait); err != nil {
			return err
		}
		if wait > 0 {
			if err := scope.Sleep(c.ctx, wait); err != nil {
				return err
			}
		}
	}
}

// reportStart does nothing the second time.
func (c *call) reportStart() {
	if o := c.plan.Observer; o != nil && c.began == 0 {
		c.ctx = o.Start(c.ctx, c.turn != nil)
		c.began = c.plan.clock()
	}
}

func (c *call) begin() {
	p := c.plan.Policy
	if !c.isQuiet() {
		c.reportStart()
	}
	c.disabled = c.plan.Disabled
	if c.turn != nil || c.entry == fromOutcome {
		return
	}
	if scope.Find(c.ctx) != nil {
		wishes := scope.ForCall(c.ctx)
		c.Key, c.disabled, c.nested = wishes.Key, c.disabled || wishes.Disabled, true
	}
	if c.Key == "" && c.plan.keyed {
		c.Key = newKey()
	}
	if c.plan.readsClock || p.TotalTimeout > 0 {
		c.Start, c.Deadline = p.span()
	}
}

// attempt makes one attempt and leaves its outcome in c.last, or says why nothing
// was sent.
func (c *call) attempt(t *task) (refusal error) {
	if c.entry == fromOutcome {
		c.entry = fromStart
		c.last.Err = c.cause(t)
		c.judge(t)
		return nil
	}
	earlier, earlierCause, isFirst := c.last.returned, c.Err, c.Attempts == 0
	var a admission
	if refusal = c.admit(&a); refusal != nil {
		return refusal
	}
	if t.race != nil && c.plan.hedger != nil && !c.disabled {
		*c, refusal = t.race(*c, a)
	} else {
		refusal = c.send(t, &a)
	}
	if refusal == nil && c.last.kind == refused && (!isFirst || c.turn != nil) {
		// A nested wrapper refused, so this attempt does not count. If the caller got
		// the bare refusal, it would conclude that nothing was ever sent.
		refusal = c.Err
		c.last.returned, c.Err, c.last.discarded = earlier, earlierCause, true
		c.Attempts--
		return refusal
	}
	if refusal == nil && c.last.kind != succeeded && c.last.kind != pending {
		c.receipt = receipt{} // the budget keeps what a failed retry cost
	}
	c.receipt.refund()
	return refusal
}

// wantsAnother reports whether the policy calls for an attempt after the last.
func (c *call) wantsAnother() bool {
	return c.last.kind == pending || c.last.match != noMatch && !c.disabled
}

// prepareNext does what has to come between the decision to go on and the wait.
func (c *call) prepareNext(t *task, wait time.Duration) error {
	c.discard(t)
	if s := c.last.member.Policy.schedule(c.last.schedule); s.Before != nil {
		if err := c.runBefore(s); err != nil {
			return err
		}
		if !c.hasTime(wait) {
			return ErrDeadline
		}
	}
	if o := c.last.member.Observer; o != nil {
		o.Waiting(c.ctx, wait, c.last.waitReason)
	}
	return nil
}

// end works out what the caller gets, and returns the reason to tell the observer.
func (c *call) end(t *task, stop error) error {
	switch {
	case stop == nil:
		c.err = c.last.returned
	case c.Attempts == 0 && c.turn == nil:
		c.err = stop
	default:
		if c.polled {
			stop = fmt.Errorf("%w: %w", ErrPending, stop)
			c.discard(t) // the caller gets the last pending result, with its bodies closed
		}
		c.err = c.giveUp(stop)
	}
	if stop == nil && c.Err != nil && (c.polled || c.plan.Observer != nil) {
		// The failure is not retryable, perhaps because the call's time ran out.
		if stop = c.expired(); stop != nil && c.polled {
			return c.end(t, stop)
		}
	}
	if t.fallback != nil && c.wantsFallback(stop) {
		c.fallBack(t, stop)
	}
	return stop
}

// giveUp returns the error of a call that stops although it wanted another attempt.
func (c *call) giveUp(reason error) error {
	last := c.last.returned
	switch p := c.plan.Policy; {
	case c.polled:
	case last == nil && !c.last.discarded:
		return nil // a failed result that came without an error goes back as it came
	case last != nil && (p.KeepError || p.Max == 0 && len(p.Schedules) == 0):
		return last
	}
	return c.gaveUpError(reason)
}

func (c *call) gaveUpError(reason error) error {
	last := c.last.returned
	if last == nil {
		last = c.Err
	}
	return c.plan.Policy.Errors.GaveUp(GaveUp{
		Method: c.plan.Name, Attempts: c.Attempts, Err: last, Reason: reason, RetryAfter: c.last.RetryAfter,
	})
}

// discard closes the last result, which the caller will not see.
func (c *call) discard(t *task) {
	if shape := c.plan.shape; shape.HasBody() && !c.last.discarded {
		t.edit(func(pointer any) bool { shape.Discard(pointer); return true })
	}
	if c.last.kind == pending && !c.last.discarded {
		t.keep()
	}
	c.last.discarded = true
}

// cleanUp runs last, even after a panic.
func (c *call) cleanUp(t *task, stop error) {
	if stop == ErrPanicked { //nolint:errorlint // the one value
		c.discard(t)
	}
	c.receipt.refund()
	if c.streams != nil {
		c.streams.CatchUp(c.uploadsEnded)
		c.streams.Close()
	}
	if o := c.plan.Observer; o != nil && c.began != 0 {
		last := c.last.Attempt
		last.Number = max(last.Number, c.Attempts)
		o.End(c.ctx, End{
			Last: last, Stop: stop, Duration: c.plan.clock() - c.began,
			Queued: c.turn != nil, Rescheduled: c.turn != nil && !c.turn.Done && stop == nil,
		})
	}
}

// uploadsEnded reports whether net/http has stopped reading the first and the last
// attempt's arguments, which it may do a moment after it has returned their replies.
func (c *call) uploadsEnded() bool {
	for range 250 {
		if c.firstScope.Traffic().Uploads+c.last.scope.Traffic().Uploads == 0 {
			return true
		}
		time.Sleep(time.Millisecond)
	}
	return false
}

// expired says why the call may not go on, if its time is up or its context has ended.
func (c *call) expired() error {
	if !c.Deadline.IsZero() && time.Until(c.Deadline) <= 0 {
		return ErrDeadline
	}
	return scope.Ended(c.ctx)
}
