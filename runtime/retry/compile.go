package retry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/call"
)

// compile turns a valid policy into the engine's form, which shares no list with it.
func (p *Policy) compile() *call.Policy {
	c := &call.Policy{
		Timeout: p.Timeout, TotalTimeout: p.TotalTimeout, MaxRetryAfter: cmp.Or(p.MaxRetryAfter, DefaultMaxRetryAfter),
		Hedge: p.Hedge, HedgeAuto: p.HedgeAuto,
		Idempotent: p.Idempotent, Keyed: p.IdempotencyKey, Replay: p.Replay, KeepError: p.KeepError,
		Except: compileConditions(p.Except), Errors: engineErrors{},
	}
	c.ReadsClock = len(c.Except.AttemptTests) > 0
	c.Schedule = p.ownSchedule().compile(c)
	if len(p.On) == 0 {
		c.On.Kinds = call.Standard
	}
	for _, s := range p.Schedules {
		if s.Inherit {
			s.Max, s.Backoff, s.Cap, s.Jitter = p.Max, p.Backoff, p.Cap, p.Jitter
		}
		c.Schedules = append(c.Schedules, s.compile(c))
	}
	if p.Budget != nil {
		c.Budget, c.BudgetShare = &p.Budget.state, p.Budget.Share
	}
	if b := p.Breaker; b != nil {
		c.Breaker, c.BreakerSize = &b.state, call.BreakerSize{Failures: b.Failures, Cooldown: b.Cooldown}
	}
	return c
}

func (p *Policy) ownSchedule() Schedule {
	return Schedule{When: p.On, Max: p.Max, Backoff: p.Backoff, Cap: p.Cap, Jitter: p.Jitter}
}

func (s Schedule) compile(policy *call.Policy) call.Schedule {
	c := call.Schedule{On: compileConditions(s.When), Max: s.Max, Jitter: s.Jitter, Waits: &waits{s.Backoff, s.Cap, s.Jitter}}
	if s.Before != nil {
		run := s.Before.Run
		c.Before = &s.Before.state
		c.BeforeFunc = func(ctx context.Context, failed call.Attempt) error { return run(ctx, Attempt(failed)) }
	}
	policy.ReadsClock = policy.ReadsClock || !isCounted(s.Backoff) || len(c.On.AttemptTests) > 0 || s.Before != nil
	return c
}

func isCounted(b Backoff) bool {
	_, ok := b.(counted)
	return ok || b == nil
}

func compileConditions(list []Condition) (c call.Conditions) {
	for _, condition := range list {
		condition.addTo(&c)
	}
	return c
}

// engineErrors makes this package's errors for the engine.
type engineErrors struct{}

func (engineErrors) GaveUp(g call.GaveUp) error { return (*Error)(&g) }

func (engineErrors) BreakerOpen(retryAfter time.Duration) error {
	return &BreakerError{RetryAfter: retryAfter}
}

func (engineErrors) BreakerWait(err error) time.Duration {
	if open, ok := errors.AsType[*BreakerError](err); ok {
		return open.RetryAfter
	}
	return 0
}

func (engineErrors) Status(code int, header http.Header) error {
	return &HTTPError{StatusCode: code, Header: header}
}

func (engineErrors) Panic(value any, stack []byte) error { return &PanicError{value, stack} }
