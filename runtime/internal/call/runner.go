package call

import (
	"context"
	"net/http"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/replay"
	"github.com/retrygen/retrygen/runtime/internal/result"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// A Runner makes the calls of one method, whose results are a T. Goroutines may
// share it. A retry.Retrier and a wrap.Method are each a Runner under another name.
//
// Each result type compiles its methods anew, so they are few and short. What only
// some methods need, such as [Go] and [Hedge], is a function.
type Runner[T any] struct {
	plan    *Plan
	readers *Readers[T]
	fast    *Member     // the only member, if the plan is fast
	queued  *Plan       // nil unless the method is durable
	streams *replay.Set // set only in the copy that Streams returns
}

// Readers are the user's functions of a result. Any may be nil.
type Readers[T any] struct {
	Inspect func(T, error) error
	Until   func(T) bool
	Settle  map[string]func(T) int64               // by rule name
	Follow  map[string]func(T) (freq.Report, bool) // by rule name
}

// Init sets r up. The queued plan may be nil.
func (r *Runner[T]) Init(plan, queued *Plan, readers Readers[T]) {
	r.plan, r.queued = plan, queued
	if readers.Inspect != nil || readers.Until != nil || readers.Settle != nil || readers.Follow != nil {
		r.readers = &readers
	}
	for _, name := range plan.RuleNames {
		plan.settled = append(plan.settled, readers.Settle[name] != nil)
	}
	_, plan.noResult = any(r).(*Runner[struct{}])
	plan.prepare(result.Of[T](), r.readers != nil)
	if queued != nil {
		queued.settled, queued.noResult = plan.settled, plan.noResult
		queued.prepare(plan.shape, r.readers != nil)
	}
	if plan.fast {
		r.fast = plan.Members[0]
	}
}

// Policy returns the policy of r's direct calls.
func (r *Runner[T]) Policy() *Policy { return r.plan.Policy }

// Streams returns the Runner for one call with these arguments.
func (r *Runner[T]) Streams(args []replay.Arg) *Runner[T] {
	streams := replay.Open(args, r.plan.Policy.Replay)
	if streams == nil {
		return r
	}
	return &Runner[T]{plan: r.plan, readers: r.readers, streams: streams}
}

// Call calls fn until it succeeds or the plan says to stop.
func (r *Runner[T]) Call(ctx context.Context, fn func(context.Context) (T, error), charges []freq.Charge) (value T, err error) {
	// Most calls succeed at once, so a fast plan sets nothing up until one fails.
	m := r.fast
	if m == nil || ctx.Err() != nil || scope.Find(ctx) != nil {
		return r.CallOr(ctx, fn, nil, charges)
	}
	if m.Gate != nil {
		if _, err = m.Gate.Take(ctx, charges...); err != nil {
			return value, err
		}
	}
	first, s := FirstAttempt(ctx, m.watched)
	if value, err = fn(first); err == nil && s.Silent() {
		return value, nil
	}
	return r.Resume(ctx, s, fn, value, err, charges)
}

// FirstAttempt returns the context for the first attempt of a fast plan, and its
// Scope if it has one.
func FirstAttempt(ctx context.Context, watched bool) (context.Context, *scope.Scope) {
	if !watched {
		return ctx, nil
	}
	s := new(scope.Scope)
	s.Context, s.Watched = ctx, true
	return s, s
}

// Resume goes on with a call whose first attempt, made with s, returned value and err.
func (r *Runner[T]) Resume(ctx context.Context, s *scope.Scope, fn func(context.Context) (T, error), value T, err error, charges []freq.Charge) (T, error) {
	var c call
	c.plan, c.ctx, c.entry, c.Attempts = r.plan, ctx, fromOutcome, 1
	c.last.member, c.last.scope, c.last.returned, c.last.Number = r.plan.Members[0], s, err, 1
	c.charges.set(charges)
	r.run(&c, &value, fn, nil, nil)
	return value, c.err
}

// CallOr is [Runner.Call] with a fallback, which may be nil.
func (r *Runner[T]) CallOr(ctx context.Context, fn func(context.Context) (T, error), fallback func(context.Context, error) (T, error), charges []freq.Charge) (value T, err error) {
	var c call
	r.open(ctx, &c, charges)
	r.run(&c, &value, fn, fallback, nil)
	return value, c.err
}

func (r *Runner[T]) open(ctx context.Context, c *call, charges []freq.Charge) {
	c.plan, c.ctx, c.streams = r.plan, ctx, r.streams
	c.charges.set(charges)
}

// A task is the engine's way to the function of one call, and to the result that it
// last returned. A function that the call does not have is nil.
type task struct {
	call     func(context.Context) error
	response func() *http.Response
	header   func() http.Header
	edit     func(change func(pointer any) bool) bool

	inspect func(error) error
	done    func() bool
	keep    func() // saves a pending result, in case polling gives up
	cost    func(rule string) int64
	report  func(rule string) (freq.Report, bool)

	fallback func(context.Context, error) error
	// race makes a hedged attempt, and returns the call as the winner left it. It
	// takes copies, so that the calls which are not hedged can stay on the stack.
	race func(call, admission) (call, error)
}

// run runs c, and leaves its result in value.
func (r *Runner[T]) run(c *call, value *T, fn func(context.Context) (T, error), fallback func(context.Context, error) (T, error), race func(call, admission) (call, error)) {
	var t task
	t.race = race
	t.call = func(ctx context.Context) (err error) {
		*value, err = fn(ctx)
		return err
	}
	if shape := r.plan.shape; shape != nil {
		t.response = func() *http.Response { return result.Response(shape, value) }
		t.header = func() http.Header { return result.Header(shape, value) }
		t.edit = func(change func(pointer any) bool) bool {
			onHeap := *value // so that value itself can stay off it
			changed := change(&onHeap)
			*value = onHeap
			return changed
		}
	}
	if fallback != nil {
		t.fallback = func(ctx context.Context, err error) error {
			*value, err = fallback(ctx, err)
			return err
		}
	}
	if read := r.readers; read != nil {
		if read.Inspect != nil {
			t.inspect = func(err error) error { return read.Inspect(*value, err) }
		}
		if read.Until != nil {
			t.done = func() bool { return read.Until(*value) }
		}
		t.cost = func(rule string) int64 { return read.Settle[rule](*value) }
		t.report = func(rule string) (freq.Report, bool) {
			if follow := read.Follow[rule]; follow != nil {
				return follow(*value)
			}
			return freq.Report{}, false
		}
	}

	var pending T
	if t.done != nil {
		t.keep = func() { pending = *value }
	}
	c.run(&t)
	if c.last.discarded {
		*value = pending // zero, unless polling has given up
	}
}
