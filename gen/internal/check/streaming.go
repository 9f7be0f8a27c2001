package check

import (
	"go/types"
	"slices"

	"github.com/retrygen/retrygen/internal/streamrule"
)

// streaming reports a result, or a field of one, that goes on using the call's
// context after it returns, and whose end the runtime cannot see.
func streaming(results []*types.Var) bool {
	reach := streamrule.Reach
	if len(results) > 1 {
		reach-- // the struct that packs them
	}
	return slices.ContainsFunc(results, func(result *types.Var) bool {
		return isLive(result.Type(), true) || hidesBody(result.Type(), reach, map[visit]bool{})
	})
}

type visit struct {
	t     types.Type
	reach int
}

// hidesBody reports a body that lies in a collection, or more than reach fields deep.
func hidesBody(t types.Type, reach int, seen map[visit]bool) bool {
	const beyond = -1
	if seen[visit{t, reach}] || isHTTP(t, "Response") || isHTTP(t, "Request") {
		return false
	}
	seen[visit{t, reach}] = true
	if isWatchedBody(t) {
		return reach == beyond
	}
	if elem := elementOf(t); elem != nil {
		return hidesBody(elem, beyond, seen)
	}
	if s := structOf(t); s != nil {
		for field := range s.Fields() {
			if left, ok := streamrule.Enter(reach, field.Exported(), field.Embedded()); ok && hidesBody(field.Type(), left, seen) {
				return true
			}
		}
	}
	return false
}

func isLive(t types.Type, orItsFields bool) bool {
	if elem := elementOf(t); elem != nil && elementOf(elem) == nil && (isHTTP(elem, "Response") || isLive(elem, false)) {
		return true
	}
	switch {
	case isHTTP(t, "Response"), isWatchedBody(t), isInMemory(t):
		return false
	case readsOrWrites(t), isCursor(t), holdsEventStream(t):
		return true
	}
	switch u := t.Underlying().(type) {
	case *types.Chan:
		return true
	case *types.Signature:
		fetchesNext := returnsError(u) && u.Results().Len() > 1
		return isIterator(u) || fetchesNext
	}
	if s := structOf(t); s != nil && orItsFields && !isHTTP(t, "Request") {
		for field := range s.Fields() {
			_, byValue := field.Type().Underlying().(*types.Struct)
			if (field.Exported() || field.Embedded()) && isLive(field.Type(), field.Embedded() && byValue) {
				return true
			}
		}
	}
	return false
}

// isWatchedBody tests for an io.ReadCloser that the runtime can stand in for, or a
// struct that is one by embedding it.
func isWatchedBody(t types.Type) bool {
	if s := structOf(t); s != nil {
		_, index, _ := types.LookupFieldOrMethod(t, false, nil, "Read")
		if len(index) < 2 {
			return false
		}
		field := s.Field(index[0])
		return (field.Exported() || structOf(field.Type()) != nil) && isWatchedBody(field.Type())
	}
	iface, ok := t.Underlying().(*types.Interface)
	if !ok || isTypeParam(t) || methodOf(t, "Read") == nil || methodOf(t, "Close") == nil {
		return false
	}
	for method := range iface.Methods() {
		if !slices.Contains(streamrule.BodyMethods, method.Name()) {
			return false
		}
	}
	return true
}

func isInMemory(t types.Type) bool {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return isNamed(t, "bytes", "Buffer") || isNamed(t, "bytes", "Reader") ||
		isNamed(t, "strings", "Builder") || isNamed(t, "strings", "Reader")
}

// isCursor knows gRPC streams, database rows, pagers and event streams.
func isCursor(t types.Type) bool {
	has := func(name string) bool {
		method, _ := variableMethod(t, name)
		return method != nil
	}
	next, _ := variableMethod(t, "Next")
	return has("Recv") || has("RecvMsg") || has("Receive") || has("Events") && has("Close") ||
		next != nil && (has("Close") || has("Err") || returnsError(next.Signature()))
}

// holdsEventStream knows the outputs of AWS, which keep theirs behind a getter.
func holdsEventStream(t types.Type) bool {
	getter, _ := variableMethod(t, "GetStream")
	return getter != nil && isFunc(getter.Type(), isCursor)
}

// isIterator tests for a function that range could loop over.
func isIterator(sig *types.Signature) bool {
	if sig.Params().Len() != 1 || sig.Results().Len() != 0 {
		return false
	}
	yield, ok := sig.Params().At(0).Type().Underlying().(*types.Signature)
	return ok && yield.Results().Len() == 1 && isBool(yield.Results().At(0).Type())
}
