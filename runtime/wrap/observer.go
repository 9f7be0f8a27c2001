package wrap

import "context"

// An Observer is told what a wrapper does. Any of its functions may be nil. They
// run in the call's goroutine, so concurrently, and under no lock; a panic in one
// passes to the caller and corrupts nothing.
//
// Each event's Method is like "im.Client.Send", and its Member is "" outside a pool.
// All its strings come from a small
// set and are safe as labels. Only an Err, whose text is the implementation's, may
// show arguments.
type Observer struct {
	// Start comes first. It returns ctx or a child, which the call and its other
	// events then get.
	Start    func(ctx context.Context, event StartEvent) context.Context
	Attempt  func(context.Context, AttemptEvent)
	Wait     func(context.Context, WaitEvent)
	Refusal  func(context.Context, RefusalEvent)
	Breaker  func(context.Context, BreakerEvent)
	Store    func(context.Context, StoreEvent)
	Hedge    func(context.Context, HedgeEvent)
	Fallback func(context.Context, FallbackEvent)
	// End comes last, even after a panic, unless that was in a Start. Only the events
	// of an attempt that has lost to a hedge, or as one, can come later.
	End   func(context.Context, EndEvent)
	Queue func(context.Context, QueueEvent)
}

// WithObserver adds an observer to those the wrapper has.
func WithObserver(o Observer) Option {
	return func(s *settings) {
		var before Observer
		if s.observer != nil {
			before = *s.observer
		}
		s.observer = &Observer{
			Start:    bothStart(before.Start, o.Start),
			Attempt:  both(before.Attempt, o.Attempt),
			Wait:     both(before.Wait, o.Wait),
			Refusal:  both(before.Refusal, o.Refusal),
			Breaker:  both(before.Breaker, o.Breaker),
			Store:    both(before.Store, o.Store),
			Hedge:    both(before.Hedge, o.Hedge),
			Fallback: both(before.Fallback, o.Fallback),
			End:      both(before.End, o.End),
			Queue:    both(before.Queue, o.Queue),
		}
	}
}

func both[E any](first, second func(context.Context, E)) func(context.Context, E) {
	if first == nil {
		return second
	}
	return func(ctx context.Context, event E) {
		defer emit(ctx, second, event) // even if first panics
		first(ctx, event)
	}
}

func bothStart(first, second func(context.Context, StartEvent) context.Context) func(context.Context, StartEvent) context.Context {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return func(ctx context.Context, event StartEvent) context.Context { return second(first(ctx, event), event) }
}

func emit[E any](ctx context.Context, listener func(context.Context, E), event E) {
	if listener != nil {
		listener(ctx, event)
	}
}
