package wrap

import (
	"context"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/scope"
	"github.com/retrygen/retrygen/runtime/retry"
)

// SupportsVersion2 is named by a generated file that may use quotas, schedules,
// polling, pools, hedging or fallbacks.
const SupportsVersion2 = true

// CallOr is [Method.Call] for a method with a fallback.
func (m *Method[T]) CallOr(ctx context.Context, attempt func(context.Context) (T, error), fallback func(context.Context, error) (T, error), charges ...freq.Charge) (T, error) {
	return (*call.Runner[T])(m).CallOr(ctx, attempt, fallback, charges)
}

// GoOr is [Method.CallOr] in a goroutine of its own.
func GoOr[T any](ctx context.Context, m *Method[T], attempt func(context.Context) (T, error), fallback func(context.Context, error) (T, error), charges ...freq.Charge) *retry.Future[T] {
	return (*retry.Future[T])(call.Go(ctx, (*call.Runner[T])(m), attempt, fallback, charges))
}

// Hedge is [Method.CallOr] for a method with hedge=. A is a struct of the method's
// parameters, which attempt and fallback must use and no others. Fallback may be nil.
func Hedge[A, T any](ctx context.Context, m *Method[T], args A, attempt func(context.Context, A) (T, error), fallback func(context.Context, A, error) (T, error), charges ...freq.Charge) (T, error) {
	return call.Hedge(ctx, (*call.Runner[T])(m), args, attempt, fallback, charges)
}

// GoHedge is [Hedge] in a goroutine of its own.
func GoHedge[A, T any](ctx context.Context, m *Method[T], args A, attempt func(context.Context, A) (T, error), fallback func(context.Context, A, error) (T, error), charges ...freq.Charge) *retry.Future[T] {
	return (*retry.Future[T])(call.GoHedge(ctx, (*call.Runner[T])(m), args, attempt, fallback, charges))
}

// Struct returns a struct's pointer for [NewBuilder], which can then tell that it is nil.
func Struct[S any](next *S) any {
	if next == nil {
		return nil
	}
	return next
}

// A Pool is the values that a wrapper with pool wraps, in the order of its members.
type Pool[I any] []I

// For returns the value of the member that ctx's attempt goes to.
func (p Pool[I]) For(ctx context.Context) I {
	if len(p) == 1 {
		return p[0]
	}
	return p[scope.Find(ctx).Member.Index]
}

// NewPoolBuilder is [NewBuilder] for a pool, which either spreads its calls or
// prefers its first members.
func NewPoolBuilder[I any](name string, spread bool, members []Member[I], opts []Option) (*Builder, Pool[I]) {
	b := newBuilder(name, opts)
	b.spread, b.memberNames, b.accounts = spread, map[string]bool{}, map[string]*call.Account{}
	pool := make(Pool[I], len(members))
	for i, m := range members {
		pool[i] = m.Next
		b.addMember(m.Name, m.Account, m.Next, opts, m.Options)
	}
	return b, pool
}

// Shared returns what the wrappers of b's [Group] share under id, which is fresh
// for the first to ask, and outside a Group.
func Shared[S retry.Budget | retry.Breaker | retry.Before](b *Builder, id string, fresh *S) *S {
	return b.shared.adopt(id, fresh).(*S)
}

// CloseIdleConnections calls that method of next, if it has one.
func CloseIdleConnections(next any) {
	if closer, ok := next.(interface{ CloseIdleConnections() }); ok {
		closer.CloseIdleConnections()
	}
}
