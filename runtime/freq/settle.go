package freq

import (
	"context"

	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// Settle gives the true cost of an attempt under the named rule, in place of the
// estimate that cost= charged. ctx is the context that the wrapped method was
// given, or a child of it. Settle still works after the method has returned, as at
// the end of a stream.
//
// It reports whether the attempt has such a rule, which it has not if the method
// was called without its wrapper.
func Settle[N integer](ctx context.Context, rule string, cost N) bool {
	for s := range scope.Find(ctx).Enclosing {
		if permit := s.Permit(); permit != nil && permit.Settle(ctx, rule, Cost(cost).Cost()) {
			return true
		}
	}
	return false
}
