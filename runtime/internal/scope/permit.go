package scope

import (
	"context"
	"io"
)

// A Permit is an attempt's freq.Permit, for the code that needs it during the attempt
// or after it. Goroutines may share it.
type Permit interface {
	// Settle gives the true cost under a rule, and reports whether there is such a rule.
	Settle(ctx context.Context, rule string, cost int64) bool
	// Hold returns body, or a body that keeps the permit until it is closed.
	Hold(body io.ReadCloser) io.ReadCloser
}

// Permit returns the Permit of the attempt, or nil. It is the parent of the Scope,
// so that the attempts which have none pay nothing for it.
func (s *Scope) Permit() Permit {
	permit, _ := s.Context.(Permit)
	return permit
}
