package call

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// Tried is a member of a pool that has failed a call.
type Tried struct {
	Member string    `json:"member"`
	Ready  time.Time `json:"ready,omitzero"` // when the call may go back to it
}

// lineSlack is added to the time for which a call stays in one member's line before
// it looks at the others again.
const lineSlack = 250 * time.Millisecond

// An opening is the time until a member could take a call that it has just refused.
type opening struct {
	member  *Member
	wait    time.Duration
	refusal error
	inLine  bool // the member's rules refused; otherwise it is a pause or a backoff
}

// admitToPool gives the attempt to the first member that can take it now. If there
// is none, it waits for the one that will be first, as far as the rules wait.
func (c *call) admitToPool(a *admission, terms freq.Terms) (refusal error) {
	var began time.Time
	for again := true; again; {
		var next opening
		if next, refusal = c.tryMembers(a); next.member == nil {
			break
		}
		if began.IsZero() {
			began = time.Now()
		} else if patience := max(next.member.patience, terms.Pause); patience != forever {
			if end := began.Add(patience); terms.Deadline.IsZero() || end.Before(terms.Deadline) {
				terms.Deadline = end
			}
		}
		if next.inLine {
			again, refusal = c.waitInLine(a, &next, terms)
		} else {
			a.member = next.member
			again, refusal = c.waitOutPause(&next, terms, time.Since(began))
		}
	}
	if refusal == nil && !began.IsZero() {
		a.permit.Decision.Wait = time.Since(began)
	}
	if a.member != nil {
		c.reportAdmission(a, refusal)
	}
	return refusal
}

// tryMembers admits the attempt without a wait, or returns the earliest opening. If
// waiting cannot help, the opening has no member.
func (c *call) tryMembers(a *admission) (first opening, refusal error) {
	members, start := c.plan.Members, c.preferred()
	var open error // of the breaker that will let a call through first
	for round := range 1 + min(len(c.Tried), 1) {
		for i := range members {
			m := members[(start+i)%len(members)]
			if !c.mayUse(m) || (c.triedIndex(m) >= 0) != (round == 1) { // untried members go first
				continue
			}
			next := opening{member: m, wait: c.heldFor(m)}
			if next.wait > 0 {
				next.refusal = &freq.LimitError{Rule: "@" + m.Account.Name, RetryAfter: next.wait, Paused: true}
			} else if next.refusal = c.enter(c.ctx, a, m, freq.Terms{NoWait: true}); errors.Is(next.refusal, ErrBreakerOpen) {
				if errs := m.Policy.Errors; open == nil || errs.BreakerWait(next.refusal) < errs.BreakerWait(open) {
					open = next.refusal
				}
				continue
			} else if limited, ok := errors.AsType[*freq.LimitError](next.refusal); ok {
				expected, _ := m.Gate.Estimate(c.ctx, c.ruleCharges()...)
				next.wait, next.inLine = max(limited.RetryAfter, expected), true
			} else if !errors.Is(next.refusal, freq.ErrCost) {
				return opening{}, next.refusal
			} else {
				refusal = next.refusal // another account's quota may be large enough
				continue
			}
			if first.member == nil || next.wait < first.wait {
				first = next
			}
		}
	}
	if open != nil {
		refusal = open
	}
	return first, refusal
}

// preferred returns the index of the member to try first. A pool that spreads takes
// its members in turn, unless one picked at random has more quota left.
func (c *call) preferred() int {
	members := c.plan.Members
	if !c.plan.Spread {
		return 0
	}
	next := int(c.plan.rotation.Add(1) % uint32(len(members)))
	if other := rand.N(len(members)); c.quotaLeft(members[other]) > c.quotaLeft(members[next]) {
		return other
	}
	return next
}

func (c *call) quotaLeft(m *Member) float64 {
	if !m.hasQuota {
		return float64(forever)
	}
	_, left := m.Gate.Estimate(c.ctx, c.ruleCharges()...)
	return left
}

// waitInLine waits for one member's rules. It gives up on that member, and asks to
// look again, if its breaker opens or the wait is far longer than was expected.
func (c *call) waitInLine(a *admission, next *opening, terms freq.Terms) (again bool, refusal error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	if next.wait > 0 && next.wait < forever/4 && len(c.plan.Members) > 1 {
		defer time.AfterFunc(2*next.wait+lineSlack, cancel).Stop()
	}
	refusal = c.enter(ctx, a, next.member, terms)
	moveOn := ctx.Err() != nil || errors.Is(refusal, ErrBreakerOpen)
	return refusal != nil && moveOn && c.ctx.Err() == nil && !terms.NoWait, refusal
}

// waitOutPause sleeps until an account's pause or a member's backoff is over, if the
// call may wait that long.
func (c *call) waitOutPause(next *opening, terms freq.Terms, waited time.Duration) (again bool, refusal error) {
	if terms.NoWait || next.wait > max(next.member.patience, terms.Pause)-waited || !c.hasTime(next.wait) {
		return false, next.refusal
	}
	if err := scope.Sleep(c.ctx, next.wait); err != nil {
		return false, err
	}
	return true, nil
}

// mayUse reports whether m belongs to the account that the call is bound to, if any.
func (c *call) mayUse(m *Member) bool {
	return c.Account == "" || m.Account == nil || m.Account.Name == c.Account
}

func (c *call) triedIndex(m *Member) int {
	return slices.IndexFunc(c.Tried, func(t Tried) bool { return t.Member == m.Name })
}

// heldFor returns how long the call has to keep away from m.
func (c *call) heldFor(m *Member) time.Duration {
	wait := m.Account.pausedFor()
	if i := c.triedIndex(m); i >= 0 {
		wait = max(wait, time.Until(c.Tried[i].Ready))
	}
	return wait
}

// markTried notes that m has failed the call. It never changes the list in place, as
// the two sides of a hedge share it.
func (c *call) markTried(m *Member, ready time.Time) {
	others := slices.DeleteFunc(slices.Clone(c.Tried), func(t Tried) bool { return t.Member == m.Name })
	c.Tried = append(others, Tried{m.Name, ready})
}

// noteInPool applies the last attempt's outcome to its account and to the call.
func (c *call) noteInPool() {
	a := &c.last
	account := a.member.Account
	switch {
	case a.Err == nil:
		account.accepted()
	case a.Throttled && !a.member.hasQuota: // a quota pauses itself, and only the key that it must
		account.throttled(a.RetryAfter)
	}
	// Another account has never seen the call's idempotency key.
	if a.kind != succeeded && !a.noEffect && !a.idempotent {
		c.Account = account.Name
	}
}

// waitInPool keeps the call away from the member that has just failed for wait, and
// returns the time until some member is ready for it.
func (c *call) waitInPool(wait time.Duration) time.Duration {
	c.markTried(c.last.member, time.Now().Add(wait))
	least := forever
	for _, m := range c.plan.Members {
		if held := c.heldFor(m); c.mayUse(m) && c.openFor(m) <= held {
			least = min(least, held)
		}
	}
	if least == forever {
		return wait
	}
	return least
}
