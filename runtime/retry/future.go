package retry

import (
	"context"

	"github.com/retrygen/retrygen/runtime/internal/call"
)

// A Result is the outcome of a call that ran in the background.
type Result[T any] struct {
	Value    T
	Err      error
	Attempts int // 0 if the call was refused
}

// A Future is a call that runs in the background until it is over or its context
// ends. A panic in it arrives as a [*PanicError]. Goroutines may share a Future.
type Future[T any] call.Future[T]

// Done is closed when the call is over.
func (f *Future[T]) Done() <-chan struct{} { return (*call.Future[T])(f).Done() }

// Wait returns the call's outcome, or ctx's error if that ends first. The call
// then goes on.
func (f *Future[T]) Wait(ctx context.Context) (T, error) { return (*call.Future[T])(f).Wait(ctx) }

// OnDone calls callback exactly once with the outcome, whatever that is: in the
// call's goroutine, or before OnDone returns if the call is already over.
func (f *Future[T]) OnDone(callback func(Result[T])) {
	(*call.Future[T])(f).OnDone(func(r call.Result[T]) { callback(Result[T](r)) })
}
