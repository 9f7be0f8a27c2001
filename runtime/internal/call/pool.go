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

// waitSlack is added to the time for which a call waits for one member's rules before
// it looks at the others again.
const waitSlack = 250 * time.Millisecond

// A vacancy is the time until a member could take a call that it has just refused.
type vacancy struct {
	member      *Member
	wait        time.Duration
	refusal     error
	ruleRefused bool // the member's rules refused; otherwise it is a pause or a backoff
}

// admitToPool gives the attempt to the first member that can take it now. If there
// is none, it waits for the one that will be first, as far as the rules wait.
func (c *call) admitToPool(a *admission, terms *freq.Terms) error {
	next, refusal := c.tryMembers(a)
	if next.member == nil {
		return refusal
	}
	began := time.Now()
	for next.member != nil {
		var again bool
		if a.member = next.member; next.ruleRefused {
			again, refusal = c.waitForRules(a, &next, *terms)
		} else {
			again, refusal = c.waitOutPause(&next, terms, time.Since(began))
		}
		if !again {
			break
		}
		// The rules' wait is for the whole of this, not for each member's turn.
		if longest := max(next.member.maxWait, terms.MaxPause); longest != forever {
			if end := began.Add(longest); terms.Deadline.IsZero() || end.Before(terms.Deadline) {
				terms.Deadline = end
			}
		}
		next, refusal = c.tryMembers(a)
	}
	if refusal == nil {
		a.permit.Decision.Wait = time.Since(began)
	}
	return refusal
}

// tryMembers admits the attempt without a wait, or returns the earliest vacancy. If
// waiting cannot help, the vacancy has no member.
func (c *call) tryMembers(a *admission) (first vacancy, refusal error) {
	members, start := c.plan.Members, c.preferred()
	for _, tried := range [...]bool{false, true} {
		for i := range members {
			if i += start; i >= len(members) {
				i -= len(members)
			}
			m := members[i]
			if !c.mayUse(m) || (c.triedIndex(m) >= 0) != tried {
				continue
			}
			wait := c.unavailableFor(m)
			var err error
			if wait <= 0 {
				if err = c.enter(c.ctx, a, m, &freq.Terms{Wait: freq.NoWait}); err == nil {
					return vacancy{}, nil
				}
			}
			if next, ok := c.vacancyAt(m, wait, err); !ok {
				refusal = c.sooner(refusal, err)
			} else if first.member == nil || next.wait < first.wait {
				first = next
			}
		}
	}
	return first, refusal
}

// vacancyAt describes a member that has refused, or else is held for so long. It
// reports false if the call cannot wait for that member.
func (c *call) vacancyAt(m *Member, held time.Duration, refusal error) (vacancy, bool) {
	if refusal == nil {
		return vacancy{m, held, &freq.LimitError{Rule: "@" + m.Account.Name, RetryAfter: held, Paused: true}, false}, true
	}
	limited, ok := errors.AsType[*freq.LimitError](refusal)
	if !ok {
		return vacancy{}, false
	}
	expected, _ := m.Gate.Estimate(c.ctx, c.ruleCharges()...)
	return vacancy{m, max(limited.RetryAfter, expected), refusal, true}, true
}

// sooner returns the refusal of the breaker that will close first. A breaker's says
// more than any other, such as that a cost is too large for one account's quota.
func (c *call) sooner(a, b error) error {
	errs := c.plan.Policy.Errors
	if waitA, waitB := errs.BreakerWait(a), errs.BreakerWait(b); waitA > 0 && (waitB == 0 || waitA <= waitB) {
		return a
	}
	return b
}

// preferred returns the index of the member to try first. A pool that spreads takes
// its members in turn, unless one picked at random has more quota left.
func (c *call) preferred() int {
	members := c.plan.Members
	if m := c.last.member; m != nil && m.Policy.schedule(c.last.schedule).Before != nil {
		return m.Index // it has just been mended
	}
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

// waitForRules waits for one member's rules. It gives up on that member, and asks to
// look again, if its breaker opens, it is paused, or the wait is far longer than was expected.
func (c *call) waitForRules(a *admission, next *vacancy, terms freq.Terms) (again bool, refusal error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	if next.wait > 0 && next.wait < forever/4 && len(c.plan.Members) > 1 {
		defer time.AfterFunc(2*next.wait+waitSlack, cancel).Stop()
	}
	refusal = c.enter(ctx, a, next.member, &terms)
	if refusal == nil && next.member.Account.pausedFor() > 0 {
		return c.changeMember(a, next.member)
	}
	moveOn := ctx.Err() != nil || errors.Is(refusal, ErrBreakerOpen) || isPause(refusal) && !isPause(next.refusal)
	return refusal != nil && moveOn && c.ctx.Err() == nil && terms.Wait == 0, refusal
}

func isPause(refusal error) bool {
	limited, ok := errors.AsType[*freq.LimitError](refusal)
	return ok && limited.Paused
}

// changeMember gives back an admission to an account that was paused during the wait.
// The call keeps what it has waited for, as far as the pool's own limits can refund it.
func (c *call) changeMember(a *admission, paused *Member) (again bool, refusal error) {
	for _, rule := range paused.Rules {
		a.permit.Settle(c.ctx, rule.Name, 0)
	}
	c.cancel(a)
	*a = admission{member: paused}
	return true, nil
}

// waitOutPause sleeps until an account's pause or a member's backoff is over, if the
// call may wait that long.
func (c *call) waitOutPause(next *vacancy, terms *freq.Terms, waited time.Duration) (again bool, refusal error) {
	if terms.Wait != 0 || next.wait > max(next.member.maxWait, terms.MaxPause)-waited || !c.hasTime(next.wait) {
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

// unavailableFor returns how long the call has to keep away from m.
func (c *call) unavailableFor(m *Member) time.Duration {
	wait := m.Account.pausedFor()
	if i := c.triedIndex(m); i >= 0 {
		wait = max(wait, time.Until(c.Tried[i].Ready))
	}
	return wait
}

// markTried notes that m has failed the call. It never changes the list in place, as
// the two sides of a hedge share it.
func (c *call) markTried(m *Member, ready time.Time) {
	c.Tried = slices.DeleteFunc(slices.Clone(c.Tried), func(t Tried) bool { return t.Member == m.Name })
	c.Tried = append(c.Tried, Tried{m.Name, ready})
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
// returns the time until some member is ready for it. If a before= function is to mend
// that member, the call stays with it.
func (c *call) waitInPool(wait time.Duration, mended bool) time.Duration {
	if mended {
		return wait
	}
	c.markTried(c.last.member, time.Now().Add(wait))
	least := forever
	for _, m := range c.plan.Members {
		if held := c.unavailableFor(m); c.mayUse(m) && c.openFor(m) <= held {
			least = min(least, held)
		}
	}
	if least == forever {
		return wait
	}
	return least
}
