package check

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// checkHedge refuses hedge= where two attempts at once would plainly do harm. What
// only the arguments' values can tell is left to the runtime, which then makes one.
func (c *wrapperChecker) checkHedge(m *model.Method, s *setting) {
	refuse := func(format string, args ...any) {
		c.refuse(s.Word, fmt.Errorf(format+"%s", append(args, c.orClear(m, s))...))
	}
	if v := m.Policy.Values; !v.Idempotent && !v.IdempotencyKey && !m.HasRequest() {
		refuse("it sends a call twice, and nothing says that %s is safe to repeat; add idempotent or idempotency-key", m.Name)
	}
	for i, p := range m.Params {
		switch {
		case i == m.Context, p.Request, m.Variadic && i == len(m.Params)-1 && areOptions(p):
		case isCallback(p.Type) || holdsStream(p.Type, map[types.Type]bool{}):
			refuse("two attempts of %s cannot share the stream or callback in %s; remove the word", m.Name, p.Label)
		case len(m.Results) == 0 && pointsToLock(p.Type):
			refuse("%s has no result, so %s may be its output, and it holds a lock, so two attempts would write the same one; return the outcome", m.Name, p.Label)
		}
	}
}

func isCallback(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

// holdsStream reports a type that is declared to be a stream, or to export one.
func holdsStream(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] || isHTTP(t, "Request") {
		return false
	}
	seen[t] = true
	if _, isChan := t.Underlying().(*types.Chan); isChan || readsOrWrites(t) || advances(t) {
		return true
	}
	if elem := elementOf(t); elem != nil {
		return holdsStream(elem, seen)
	}
	s := structOf(t)
	return s != nil && slices.ContainsFunc(slices.Collect(s.Fields()), func(field *types.Var) bool {
		return field.Exported() && holdsStream(field.Type(), seen)
	})
}

// pointsToLock reports a pointer to a struct that the runtime never copies for a second
// attempt, such as a protobuf message.
func pointsToLock(t types.Type) bool {
	pointer, ok := t.Underlying().(*types.Pointer)
	return ok && structOf(t) != nil && holdsLock(pointer.Elem())
}

func holdsLock(t types.Type) bool {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		if path := named.Obj().Pkg().Path(); path == "sync" || path == "sync/atomic" {
			return true
		}
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return isNamed(u.Elem(), "sync", "Mutex") || isNamed(u.Elem(), "sync", "RWMutex")
	case *types.Array:
		return holdsLock(u.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(u.Fields()), func(field *types.Var) bool { return holdsLock(field.Type()) })
	}
	return false
}
