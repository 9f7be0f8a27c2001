package call

import (
	"cmp"
	"context"
	"errors"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// An admission is leave to make one attempt: a member, its breaker's consent, and
// the permit of its rules.
type admission struct {
	member *Member
	pass   pass
	permit freq.Permit
}

// admit fills a in, waiting if the rules say so, or says why there is no attempt.
func (c *call) admit(a *admission) (refusal error) {
	if c.ctx.Err() != nil {
		return scope.Ended(c.ctx)
	}
	m := c.plan.Members[0]
	if c.plan.open {
		a.member = m
		return nil
	}
	var terms freq.Terms
	if c.turn != nil {
		terms = c.turn.Terms
	} else if c.Attempts > 0 {
		// Of the calls that were throttled together, all but the last would otherwise
		// come back a moment before the pause ends, and be refused.
		terms.MaxPause = m.Policy.MaxRetryAfter
	}
	terms.Deadline = c.Deadline
	if c.plan.pooled {
		refusal = c.admitToPool(a, &terms)
	} else {
		refusal = c.enter(c.ctx, a, m, &terms)
	}
	if a.member != nil && a.member.Observer != nil {
		c.reportAdmission(a, refusal)
	}
	return refusal
}

// enter asks one member's breaker, and then its rules. A wait for the rules ends
// early if the breaker opens.
func (c *call) enter(ctx context.Context, a *admission, m *Member, terms *freq.Terms) (refusal error) {
	if a.member = m; m.Policy.Breaker == nil && m.Gate == nil {
		return nil
	}
	admitted := false
	defer func() {
		if !admitted {
			c.leaveBreaker(a, unknown)
		}
	}()
	if m.Policy.Breaker != nil {
		opened, refusal := c.enterBreaker(a, m.Gate != nil && terms.Wait == 0)
		if refusal != nil {
			return refusal
		}
		terms.Abort = cmp.Or(opened, terms.Abort)
	}
	if m.Gate != nil {
		a.permit, refusal = m.Gate.Acquire(ctx, *terms, c.ruleCharges()...)
		if left := a.pass.openedFor(); left > 0 {
			a.permit.Cancel()
			return m.Policy.Errors.BreakerOpen(left)
		}
	}
	admitted = refusal == nil
	return refusal
}

func (c *call) enterBreaker(a *admission, willWait bool) (opened <-chan struct{}, refusal error) {
	key, err := c.policyKey(0)
	if err != nil {
		return nil, err
	}
	policy := a.member.Policy
	a.pass = policy.Breaker.acquire(key, policy.BreakerSize)
	if willWait {
		opened = a.pass.circuit.nextOpening()
	}
	left, probing := a.pass.ask()
	if left > 0 {
		return nil, policy.Errors.BreakerOpen(left)
	}
	if o := a.member.Observer; probing && o != nil {
		o.BreakerEntered(c.ctx, Probing)
	}
	return opened, nil
}

// leaveBreaker tells the breaker what the attempt showed. It does nothing the second time.
func (c *call) leaveBreaker(a *admission, h health) {
	if a.pass.circuit == nil {
		return
	}
	if state, changed := a.pass.leave(h); changed && a.member.Observer != nil {
		a.member.Observer.BreakerEntered(c.ctx, state)
	}
}

// cancel gives back an admission that was not used.
func (c *call) cancel(a *admission) {
	a.permit.Cancel()
	c.leaveBreaker(a, unknown)
}

func (c *call) reportAdmission(a *admission, refusal error) {
	m := a.member
	if errors.Is(refusal, ErrBreakerOpen) || refusal != nil && c.isQuiet() {
		return
	}
	reported := false
	defer func() {
		if !reported { // the observer panicked
			c.cancel(a)
		}
	}()
	if c.reportStart(); m.Gate != nil || refusal != nil {
		m.Observer.Admitted(c.ctx, a.permit.Decision, refusal)
	}
	reported = true
}
