package wrap

// This file and version2.go hold the functions that generated code calls. Code that
// users have generated and shipped depends on each signature.

import (
	"context"
	"net/http"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/replay"
	"github.com/retrygen/retrygen/runtime/internal/scope"
	"github.com/retrygen/retrygen/runtime/retry"
)

// SupportsVersion1 is named by a generated file, which therefore compiles only
// against a runtime that can run it.
const SupportsVersion1 = true

// A Spec is what the directives say about one method, whose results are a T.
type Spec[T any] struct {
	Name string
	// Policy is nil if the method is not retried.
	Policy *retry.Policy
	// Rules are what each attempt must pass; see [freq.Limiter.Gate].
	Rules []freq.Rule
	// Inspect and InspectError are the two forms of inspect=, and Until is until=;
	// see [retry.Config].
	Inspect      func(T, error) error
	InspectError func(error) error
	Until        func(T) bool
	// Settle and Follow read a result for the rule of that name: its true cost, or 0
	// if that is unknown, and what it says of the quota.
	Settle map[string]func(T) int64
	Follow map[string]func(T) (freq.Report, bool)
	// Costed says that a rule has cost=, which the method may correct with [freq.Settle].
	Costed bool
	// Hedged says that the method calls [Hedge].
	Hedged bool
	// NoContext says that the method has no context to carry a timeout or a key.
	NoContext bool
	// Streaming says that a timeout would cut the method's result off.
	Streaming bool
	// Queued is nil unless the method is durable. It sets the durable line's words
	// on the [QueuedPolicy].
	Queued func(*retry.Policy)
}

// NewBuilder begins a wrapper of next, whose type has this name.
func NewBuilder(name string, next any, opts []Option) *Builder {
	b := newBuilder(name, opts)
	if next == nil {
		b.fail(errNilNext)
	}
	b.members = []*member{{settings: b.settings}}
	return b
}

// Define adds a method, which may be called once [Finish] has succeeded.
func Define[T any](b *Builder, spec Spec[T]) *Method[T] {
	r := new(call.Runner[T])
	readers := call.Readers[T]{Inspect: spec.Inspect, Until: spec.Until, Settle: spec.Settle, Follow: spec.Follow}
	b.define(&method{
		name: spec.Name, policy: spec.Policy, rules: spec.Rules, inspectError: spec.InspectError, queued: spec.Queued,
		costed: spec.Costed, hedged: spec.Hedged, noContext: spec.NoContext, streaming: spec.Streaming,
		init: func(direct, queued *call.Plan) { r.Init(direct, queued, readers) },
	})
	return (*Method[T])(r)
}

// Finish returns w, or the first mistake in the options.
func Finish[W any](b *Builder, w *W) (*W, error) {
	if err := b.finish(); err != nil {
		return nil, err
	}
	return w, nil
}

// A Method runs the calls of one wrapped method, whose results are a T.
// Goroutines may share it.
type Method[T any] call.Runner[T]

// Call runs attempt under the method's policy and rules. It takes one charge for
// each rule, as [freq.Gate] does. More charges give the keys of the policy's breaker
// and of each of its schedules, in that order.
func (m *Method[T]) Call(ctx context.Context, attempt func(context.Context) (T, error), charges ...freq.Charge) (T, error) {
	return (*call.Runner[T])(m).Call(ctx, attempt, charges)
}

// Go is [Method.Call] in a goroutine of its own.
func Go[T any](ctx context.Context, m *Method[T], attempt func(context.Context) (T, error), charges ...freq.Charge) *retry.Future[T] {
	return GoOr(ctx, m, attempt, nil, charges...)
}

// An Arg is a parameter that may hold a reader, a writer, a channel or a callback.
type Arg = replay.Arg

// Stream names a parameter for [Method.Streams].
func Stream[P any](name string, parameter *P) Arg { return replay.NewArg(name, parameter) }

// Streams returns the Method for one call with these parameters. Before a retry it
// sets them to fresh copies, and it stops retrying once something that cannot be
// replayed was used.
func (m *Method[T]) Streams(args ...Arg) *Method[T] {
	return (*Method[T])((*call.Runner[T])(m).Streams(args))
}

// Pass returns the context for a method that is neither retried nor limited. Like
// any wrapped call, it inherits no attempt or idempotency key from an enclosing one.
func Pass(ctx context.Context) context.Context {
	if scope.Find(ctx) == nil {
		return ctx
	}
	return scope.With(ctx, scope.ForCall(ctx))
}

// Context returns the context of req, which may be nil.
func Context(req *http.Request) context.Context {
	if req == nil {
		return context.Background()
	}
	return req.Context()
}

// Request returns req, which may be nil, with an attempt's context. It shows the
// attempt whether req is safe to repeat.
func Request(ctx context.Context, req *http.Request) *http.Request {
	if req == nil {
		return nil
	}
	if s := scope.Find(ctx); s != nil {
		s.SetRequest(req)
	}
	return req.WithContext(ctx)
}
