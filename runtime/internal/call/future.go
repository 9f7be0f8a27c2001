package call

import (
	"context"
	"runtime/debug"
	"sync"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// Result has the fields of a retry.Result.
type Result[T any] struct {
	Value    T
	Err      error
	Attempts int
}

// A Future is a retry.Future under another name.
type Future[T any] struct {
	done   chan struct{}
	result Result[T]

	mu        sync.Mutex
	callbacks []func(Result[T])
}

// Go is [Runner.Call] in a goroutine of its own.
func Go[T any](ctx context.Context, r *Runner[T], fn func(context.Context) (T, error), fallback func(context.Context, error) (T, error), charges []freq.Charge) *Future[T] {
	return start(ctx, r, charges, func(c *call, value *T) { r.run(c, value, fn, fallback, nil) })
}

// Failed returns a Future that is over before it began.
func Failed[T any](err error) *Future[T] {
	f := &Future[T]{done: make(chan struct{}), result: Result[T]{Err: err}}
	f.finish()
	return f
}

func start[T any](ctx context.Context, r *Runner[T], charges []freq.Charge, run func(*call, *T)) *Future[T] {
	f, c := &Future[T]{done: make(chan struct{})}, new(call)
	r.open(ctx, c, charges)
	go func() {
		returned := false
		defer func() {
			if !returned {
				f.result = Result[T]{Err: r.plan.Policy.Errors.Panic(recover(), debug.Stack())}
			}
			f.result.Attempts = c.Attempts
			f.finish()
		}()
		run(c, &f.result.Value)
		f.result.Err, returned = c.err, true
	}()
	return f
}

func (f *Future[T]) finish() {
	f.mu.Lock()
	close(f.done)
	callbacks := f.callbacks
	f.callbacks = nil
	f.mu.Unlock()
	for _, callback := range callbacks {
		callback(f.result)
	}
}

// Done is closed when the call is over.
func (f *Future[T]) Done() <-chan struct{} { return f.done }

// Wait returns the call's outcome, or ctx's error if that ends first.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	select {
	case <-f.done:
	case <-ctx.Done():
		if !f.over() {
			var zero T
			return zero, scope.Ended(ctx)
		}
	}
	return f.result.Value, f.result.Err
}

// OnDone calls callback exactly once with the outcome.
func (f *Future[T]) OnDone(callback func(Result[T])) {
	f.mu.Lock()
	over := f.over()
	if !over {
		f.callbacks = append(f.callbacks, callback)
	}
	f.mu.Unlock()
	if over {
		callback(f.result)
	}
}

func (f *Future[T]) over() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}
