package retry

import (
	"context"

	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// Disable returns a context under which calls, nested ones too, make no retry and
// no hedge, and return their outcome untouched. Limits, timeouts and polling still apply.
func Disable(ctx context.Context) context.Context {
	v := scope.Of(ctx)
	v.Disabled = true
	return scope.With(ctx, v)
}

// WithIdempotencyKey supplies the key for a call made with the returned context.
// Calls nested in that one do not inherit it. A server takes two calls with one
// key for the same call, so use the context once.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	v := scope.Of(ctx)
	v.Key, v.Supplied = key, true
	return scope.With(ctx, v)
}

// IdempotencyKey returns the key of the call that ctx is an attempt of, the same
// on every attempt: the caller's, else 32 random hex digits under
// [Policy.IdempotencyKey], else "".
func IdempotencyKey(ctx context.Context) string { return scope.Of(ctx).Key }

// AttemptNumber returns which attempt ctx belongs to, from 1.
func AttemptNumber(ctx context.Context) int { return int(scope.Of(ctx).Earlier) + 1 }

// PreviousError returns what the attempt before ctx's failed with, or nil on the
// first.
func PreviousError(ctx context.Context) error { return scope.Of(ctx).Previous }
