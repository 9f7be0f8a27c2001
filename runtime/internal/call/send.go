package call

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// An attempt is one run of the call's function, and what came of it.
type attempt struct {
	Attempt
	verdict
	member    *Member
	scope     *scope.Scope // nil if the attempt needed none
	header    http.Header  // of its reply, if known
	returned  error        // as the function returned it; Attempt.Err is what conditions read
	discarded bool         // its result was closed, and is not for the caller
	// waitReason is what set the length of the wait that follows it.
	waitReason WaitReason
	// sentAt is read only for a breaker under a deadline, or for an observer.
	sentAt time.Duration
	// runsEnded is how many runs of before= functions had ended when the attempt began.
	runsEnded uint64
}

// send makes the attempt that a admits, judges it, and tells the limiter, the
// breaker and the observer. It gives a back, even after a panic.
func (c *call) send(t *task, a *admission) (refusal error) {
	var shared *sharedPermit
	found := unknown
	defer func() {
		if shared != nil {
			shared.release()
		}
		a.permit.Release()
		c.leaveBreaker(a, found)
	}()
	m := a.member
	if refusal = c.lastChecks(m); refusal != nil {
		a.permit.Cancel()
		return refusal
	}

	ctx := c.ctx
	if m.Gate != nil && (c.plan.Costed || m.holds) {
		shared = newSharedPermit(ctx, c.plan, m, &a.permit)
		ctx = shared
	}
	ctx = c.startAttempt(ctx, m)
	if m.Policy.Timeout > 0 || !c.Deadline.IsZero() {
		c.invokeInTime(ctx, t)
	} else {
		c.invoke(ctx, t)
	}
	c.judge(t)
	found = c.last.health
	if c.plan.pooled {
		c.noteInPool() // before the permit is freed, so that the next in line knows
	}

	if shared != nil {
		c.finishShared(t, shared)
	} else if m.Gate != nil {
		c.finishPermit(t, &a.permit)
	}
	if m.Observer != nil {
		m.Observer.Attempted(c.ctx, c.last.Attempt, c.plan.clock()-c.last.sentAt)
	}
	return nil
}

// lastChecks does what must wait until an attempt is certain to be made.
func (c *call) lastChecks(m *Member) (refusal error) {
	if c.streams != nil {
		if err := c.streams.Next(); err != nil {
			return fmt.Errorf("%w: %w", ErrNotReplayable, err)
		}
	}
	if c.turn == nil || c.turn.Ready == nil {
		return nil
	}
	var account string
	if c.plan.accounts && !m.Policy.Idempotent {
		account = m.Account.Name
	}
	if err := c.turn.Ready(account); err != nil {
		return fmt.Errorf("%w: %w", ErrQueue, err)
	}
	return nil
}

// startAttempt counts an attempt, and returns its context.
func (c *call) startAttempt(ctx context.Context, m *Member) context.Context {
	policy := m.Policy
	if c.Attempts == 0 && c.plan.Policy.Budget != nil {
		c.plan.Policy.Budget.countCall()
	}
	watched := m.watched || c.streams != nil
	c.last = attempt{}
	c.last.member, c.last.discarded = m, true
	if watched || c.plan.Costed || c.nested || c.Attempts > 0 || c.Key != "" {
		// Setting each field is quicker than copying a literal.
		s := new(scope.Scope)
		s.Context, s.Earlier, s.Previous, s.Key = ctx, int32(c.Attempts), c.Err, c.Key
		s.Watched, s.Disabled = watched, c.nested && scope.Of(c.ctx).Disabled
		if c.plan.pooled {
			s.Member = &m.Member
		}
		c.last.scope, ctx = s, s
	}
	if c.Attempts++; c.Attempts == 1 {
		c.firstScope = c.last.scope
	}
	c.last.Number = c.Attempts
	if len(policy.Schedules) > 0 {
		c.last.runsEnded = runsEnded.Load()
	}
	if m.Observer != nil || policy.Breaker != nil && hasDeadline(c.ctx) {
		c.last.sentAt = c.plan.clock()
	}
	return ctx
}

func hasDeadline(ctx context.Context) bool {
	_, ok := ctx.Deadline()
	return ok
}

// invoke includes the inspection, which may read a body and so needs the timeouts.
func (c *call) invoke(ctx context.Context, t *task) {
	c.last.returned = t.call(ctx)
	c.last.discarded = false
	c.last.Err = c.cause(t)
}

// cause returns the error that conditions are read from, which is nil for a success.
func (c *call) cause(t *task) error {
	err := c.last.returned
	switch {
	case t.inspect != nil:
		return t.inspect(err)
	case err != nil && c.plan.InspectError != nil:
		return c.plan.InspectError(err)
	case err != nil:
		return err
	}
	errs := c.plan.Policy.Errors
	if t.response != nil {
		if resp := t.response(); resp != nil {
			if resp.StatusCode < http.StatusBadRequest {
				return nil
			}
			return errs.Status(resp.StatusCode, resp.Header)
		}
	}
	if c.last.scope.Silent() || c.plan.noResult || !c.last.member.watched {
		return nil
	}
	// A method that turns a 404 into an empty result has dealt with it. A throttle or
	// a 5xx that it hides in a result is still a failure.
	if seen := c.last.scope.Traffic(); seen.Status >= http.StatusInternalServerError || isThrottle(&seen) {
		return errs.Status(seen.Status, seen.Header)
	}
	return nil
}
