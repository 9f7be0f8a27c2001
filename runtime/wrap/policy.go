package wrap

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/retry"
)

// QueuedPolicy returns what a durable line starts from: the conditions, attempt
// timeout, budget and breaker of the method's own policy, with
// max=20 backoff=geometric(1s,2) cap=1h jitter=20% max-retry-after=24h and no hedge.
//
// The method's schedules suit a caller who is waiting, so they Inherit these instead.
// One that has a Before, or that forbids retries, stays as it is. All keep their
// positions, under which a queued call stores their keys and counts.
func QueuedPolicy(direct retry.Policy) retry.Policy {
	p := clonePolicy(direct)
	p.Max, p.Backoff, p.Cap, p.Jitter = 20, retry.Geometric(time.Second, 2), time.Hour, 0.2
	p.MaxRetryAfter, p.TotalTimeout, p.Hedge, p.HedgeAuto = 24*time.Hour, 0, 0, false
	for i, s := range p.Schedules {
		if s.Before == nil && s.Max != 0 {
			p.Schedules[i] = retry.Schedule{When: s.When, Inherit: true}
		}
	}
	return p
}

func clonePolicy(p retry.Policy) retry.Policy {
	p.On, p.Except, p.Schedules = slices.Clone(p.On), slices.Clone(p.Except), slices.Clone(p.Schedules)
	for i := range p.Schedules {
		p.Schedules[i].When = slices.Clone(p.Schedules[i].When)
	}
	if len(p.On) == 0 {
		p.On = []retry.Condition{retry.Standard} // so that an option can append to it
	}
	return p
}

// compilePolicies returns the policies of m's direct and queued calls under these
// settings. They are mem's, unless that is nil.
func (b *Builder) compilePolicies(m *method, s *settings, mem *member) (direct, queued *call.Policy) {
	compile := func(p retry.Policy, hedged bool) *call.Policy {
		if mem != nil {
			p.Breaker = mem.ownBreaker(p.Breaker)
		}
		r, err := retry.New(retry.Config[struct{}]{Policy: p})
		if err == nil {
			err = m.fits(&p, hedged)
		}
		if err != nil {
			b.fail(fmt.Errorf("method %s: %w", m.name, err))
			return nil
		}
		return (*call.Runner[struct{}])(r).Policy()
	}

	var policy retry.Policy
	if m.policy != nil {
		policy = clonePolicy(*m.policy)
		b.overridePolicy(&s.policies, m.name, &policy)
	}
	direct = compile(policy, m.hedged)
	if m.queued != nil {
		policy = QueuedPolicy(policy)
		m.queued(&policy)
		b.overridePolicy(&s.queuedPolicies, m.name, &policy)
		queued = compile(policy, false)
	}
	return direct, queued
}

// fits refuses what the generator would have refused in a directive.
func (m *method) fits(policy *retry.Policy, hedged bool) error {
	switch timed := policy.Timeout > 0 || policy.TotalTimeout > 0; {
	case m.noContext && (timed || policy.IdempotencyKey):
		return errors.New("it has no context to carry a timeout or an idempotency key; leave it out of the pattern")
	case m.streaming && (policy.Hedge > 0 || policy.HedgeAuto):
		return errors.New("a hedge would cut its streaming result off")
	case m.streaming && timed:
		return errors.New("a timeout would cut its streaming result off; leave it out of the pattern")
	case !hedged && (policy.Hedge > 0 || policy.HedgeAuto):
		return errors.New("only the direct calls of a method that was generated with hedge= can be hedged; leave it out of the pattern")
	}
	return nil
}

// overridePolicy lets the options change copies of the budget and the breaker, as
// methods that they do not match may share those.
func (b *Builder) overridePolicy(options *overrides[retry.Policy], method string, p *retry.Policy) {
	budget, breaker := p.Budget, p.Breaker
	if budget != nil {
		p.Budget = &retry.Budget{Share: budget.Share}
	}
	if breaker != nil {
		p.Breaker = &retry.Breaker{Failures: breaker.Failures, Cooldown: breaker.Cooldown}
	}
	budgetCopy, breakerCopy := p.Budget, p.Breaker
	options.apply(b.typeName, method, p)
	// Unless an option has put its own in their place:
	if budget != nil && p.Budget == budgetCopy {
		p.Budget = resized(b.shared, budget, budgetCopy, func(b *retry.Budget) float64 { return b.Share })
	}
	if breaker != nil && p.Breaker == breakerCopy {
		p.Breaker = resized(b.shared, breaker, breakerCopy, func(b *retry.Breaker) call.BreakerSize {
			return call.BreakerSize{Failures: b.Failures, Cooldown: b.Cooldown}
		})
	}
}

// resized returns one T for each size that the options give an original, so that
// methods which shared one and were changed alike still share one.
func resized[T any, Size comparable](s *shared, original, changed *T, size func(*T) Size) *T {
	if size(changed) == size(original) {
		return original
	}
	type variant struct {
		original *T
		size     Size
	}
	return s.adopt(variant{original, size(changed)}, changed).(*T)
}
