package retry

import (
	"context"

	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/result"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// Do calls fn until it succeeds or policy says to stop. A Max above
// [MaxRetries] counts as MaxRetries; any other mistake in policy is returned
// before the first attempt.
//
// Do cannot see fn's arguments: fn must make its readers afresh each time.
func Do[T any](ctx context.Context, policy Policy, fn func(context.Context) (T, error)) (value T, err error) {
	policy.Max = min(policy.Max, MaxRetries)
	simple, watched := policy.isSimple()
	if !simple || result.Of[T]() != nil || ctx.Err() != nil || scope.Find(ctx) != nil {
		r, err := New(Config[T]{Policy: policy})
		if err != nil {
			return value, err
		}
		return r.Do(ctx, fn)
	}
	// Most calls succeed at once, and making a Retrier would cost more than they do.
	first, s := call.FirstAttempt(ctx, watched)
	if value, err = fn(first); err == nil && s.Silent() {
		return value, nil
	}
	return (*call.Runner[T])(newRetrier(&Config[T]{Policy: policy})).Resume(ctx, s, fn, value, err, nil)
}

// isSimple reports whether p is valid and has nothing to do before a first attempt,
// and whether that attempt should record what it sends. It spares Do the compiling of p,
// and a test holds it to what the engine would say.
func (p *Policy) isSimple() (simple, watched bool) {
	if p.Timeout|p.TotalTimeout|p.Hedge != 0 || p.HedgeAuto || p.IdempotencyKey || p.Budget != nil || p.Breaker != nil ||
		len(p.Schedules)+len(p.Except) > 0 || !isCounted(p.Backoff) {
		return false, false
	}
	var m mistakes
	m.checkWaits(p.Max, p.Backoff, p.Cap, p.Jitter)
	m.checkSpan("max-retry-after", p.MaxRetryAfter)
	watched = len(p.On) == 0
	for _, c := range p.On {
		switch c := c.(type) {
		case errorTest:
		case nil, attemptTest:
			return false, false
		default:
			if c == Any || c == Timeout {
				continue
			}
			if watched = true; c.problem() != "" {
				return false, false
			}
		}
	}
	return m == nil, watched
}

// Go is [Do] in a goroutine of its own. Unlike Do, it can hedge.
func Go[T any](ctx context.Context, policy Policy, fn func(context.Context) (T, error)) *Future[T] {
	policy.Max = min(policy.Max, MaxRetries)
	r, err := New(Config[T]{Policy: policy})
	hedges := policy.Hedge > 0 || policy.HedgeAuto
	switch {
	case err != nil:
	case !hedges:
		return (*Future[T])(call.Go(ctx, (*call.Runner[T])(r), fn, nil, nil))
	case !policy.Idempotent && !policy.IdempotencyKey:
		err = &PolicyError{"hedge", "needs idempotent or idempotency-key, as the call may be carried out twice"}
	default:
		attempt := func(ctx context.Context, _ struct{}) (T, error) { return fn(ctx) }
		return (*Future[T])(call.GoHedge(ctx, (*call.Runner[T])(r), struct{}{}, attempt, nil, nil))
	}
	return (*Future[T])(call.Failed[T](err))
}

// Config describes the calls of a [Retrier].
type Config[T any] struct {
	// Method names the calls in errors and in each Attempt.
	Method string
	Policy Policy
	// Disabled is Disable for every call.
	Disabled bool
	// Inspect, unless nil, turns each outcome into the error that conditions and
	// hints are read from; nil is success. The caller still gets the outcome.
	Inspect func(T, error) error
	// InspectError is the same for errors alone. Inspect wins if both are set.
	InspectError func(error) error
	// Until, unless nil, makes the call poll until it accepts a result, on the policy's
	// Backoff or else Geometric(100ms, 2) with a Cap of 10s. A result that it rejects
	// uses no retry. Giving up returns the last such result, and [ErrPending].
	Until func(T) bool
}

// A Retrier is a Policy checked once, for many calls that return a T.
// Goroutines may share it.
type Retrier[T any] call.Runner[T]

// New returns a Retrier, or the mistakes in its policy.
func New[T any](config Config[T]) (*Retrier[T], error) {
	if err := config.Policy.Validate(); err != nil {
		return nil, err
	}
	return newRetrier(&config), nil
}

func newRetrier[T any](config *Config[T]) *Retrier[T] {
	r := new(call.Runner[T])
	plan := call.NewPlan(config.Method, config.Policy.compile())
	plan.Disabled, plan.InspectError = config.Disabled, config.InspectError
	r.Init(plan, nil, call.Readers[T]{Inspect: config.Inspect, Until: config.Until})
	return (*Retrier[T])(r)
}

var errHedgeNeedsGo = &PolicyError{"hedge", "Do runs one attempt at a time; use retry.Go, or a generated method"}

// Do calls fn until it succeeds or the policy says to stop.
func (r *Retrier[T]) Do(ctx context.Context, fn func(context.Context) (T, error)) (value T, err error) {
	runner := (*call.Runner[T])(r)
	if runner.Policy().Hedges() {
		return value, errHedgeNeedsGo
	}
	return runner.Call(ctx, fn, nil)
}
