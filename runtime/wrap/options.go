package wrap

import (
	"cmp"
	"errors"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

// An Option configures a generated wrapper. Options apply in order, and one may be
// given to any number of constructors.
type Option func(*settings)

// settings is what the options set.
type settings struct {
	limiter                     *freq.Limiter
	observer                    *Observer
	policies, queuedPolicies    overrides[retry.Policy]
	rules                       overrides[freq.Rule]
	withoutRetry, withoutLimits bool
	group                       *Group
	inGroup                     bool // the group's options are being applied
	err                         error
}

func newSettings(opts []Option) *settings {
	s := &settings{
		policies:       overrides[retry.Policy]{option: "wrap.WithPolicy", noun: "retried method", glob: true},
		queuedPolicies: overrides[retry.Policy]{option: "wrap.WithQueuedPolicy", noun: "durable method", glob: true},
		rules:          overrides[freq.Rule]{option: "wrap.WithRule", noun: "rule"},
	}
	Options(opts...)(s)
	return s
}

func (s *settings) unmatched() error {
	return cmp.Or(s.policies.unmatched(), s.queuedPolicies.unmatched(), s.rules.unmatched())
}

// fail keeps the first error: one wrong option would otherwise repeat for every
// method.
func (s *settings) fail(err error) { s.err = cmp.Or(s.err, err) }

// Options makes one option of several, such as an SDK's option for a plan with
// several quotas.
func Options(opts ...Option) Option {
	return func(s *settings) {
		for _, opt := range opts {
			if opt == nil {
				s.fail(errors.New("an option is nil"))
				continue
			}
			opt(s)
		}
	}
}

// WithLimiter counts the wrapper's rules on limiter, where they share their
// allowances with every rule of the same name. Without it a wrapper has a limiter
// of its own, in memory, and cannot have a cluster or hybrid rule.
func WithLimiter(limiter *freq.Limiter) Option {
	return func(s *settings) {
		if limiter == nil {
			s.fail(errors.New("wrap.WithLimiter: the limiter is nil"))
		}
		s.limiter = limiter
	}
}

// WithPolicy changes the policy of each retried method that pattern matches, as
// for= does: "Send", "Get*,Put", "*" or "OrderService.List*". It never makes a
// method retry that its author left without.
func WithPolicy(pattern string, change func(*retry.Policy)) Option {
	return func(s *settings) { s.policies.add(s, pattern, change) }
}

// WithQueuedPolicy is [WithPolicy] for the queued calls of durable methods. It
// applies after that, as they take their conditions from the method's policy.
func WithQueuedPolicy(pattern string, change func(*retry.Policy)) Option {
	return func(s *settings) { s.queuedPolicies.add(s, pattern, change) }
}

// WithRule changes the rule of that name. "retrygen -explain" lists the names.
func WithRule(name string, change func(*freq.Rule)) Option {
	return func(s *settings) { s.rules.add(s, name, change) }
}

// WithoutRetry makes no retry and no hedge, so that each outcome comes back untouched.
// Limits, timeouts, breakers, idempotency keys and polling still apply.
func WithoutRetry() Option { return func(s *settings) { s.withoutRetry = true } }

// WithoutLimits lifts every rule.
func WithoutLimits() Option { return func(s *settings) { s.withoutLimits = true } }
