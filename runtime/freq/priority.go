package freq

import "context"

// A Priority says which waiting calls go first.
type Priority int8

// The priorities. A waiter goes before all of lower priority, in other processes
// too, so Low calls use whatever is left and may starve.
const (
	Low Priority = iota - 1
	Normal
	High
)

type priorityKey struct{}

// WithPriority returns a context whose calls have priority p. A value beyond [Low]
// or [High] counts as that.
func WithPriority(ctx context.Context, p Priority) context.Context {
	return context.WithValue(ctx, priorityKey{}, min(max(p, Low), High))
}

func priorityOf(ctx context.Context) Priority {
	p, _ := ctx.Value(priorityKey{}).(Priority)
	return p
}
