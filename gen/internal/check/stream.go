package check

import (
	"go/types"
	"regexp"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/internal/streamrule"
)

// paramMayHoldStream is a coarse test, as the runtime decides on the value.
func (c *checker) paramMayHoldStream(m *model.Method, i int) bool {
	t := m.Params[i].Type
	switch {
	case m.Policy == nil: // with one attempt, only a refused request needs care: its body is closed
		return m.Wrapped() && isHTTP(t, "Request")
	case i == m.Context, m.Variadic && i == len(m.Params)-1 && areOptions(m.Params[i]):
		return false
	}
	if _, known := c.streams[t]; !known {
		seen := map[types.Type]bool{}
		if c.streams[t] = c.reachesStream(t, seen); !c.streams[t] {
			for plain := range seen {
				c.streams[plain] = false
			}
		}
	}
	return c.streams[t]
}

func (c *checker) reachesStream(t types.Type, seen map[types.Type]bool) bool {
	t = types.Unalias(t)
	if answer, known := c.streams[t]; known || seen[t] {
		return answer
	}
	seen[t] = true
	if readsOrWrites(t) || advances(t) || isInvalid(t) {
		return true
	}
	if isContext(t) || isError(t) || isTypeParam(t) && isOrdered(t) {
		return false
	}
	switch t.Underlying().(type) {
	case *types.Chan, *types.Signature, *types.Interface:
		return true
	}
	for part := range parts(t.Underlying()) {
		if c.reachesStream(part, seen) {
			return true
		}
	}
	return false
}

func readsOrWrites(t types.Type) bool {
	return slices.ContainsFunc([]string{"Read", "ReadAt", "Write", "WriteAt"}, func(name string) bool {
		method, _ := variableMethod(t, name)
		return method != nil && method.Signature().Params().Len() > 0 &&
			types.Identical(method.Signature().Params().At(0).Type(), types.NewSlice(types.Typ[types.Byte]))
	})
}

// advances tests for a cursor, whose items an attempt uses up.
func advances(t types.Type) bool {
	return slices.ContainsFunc(streamrule.CursorMethods, func(name string) bool {
		method, _ := variableMethod(t, name)
		if method == nil || method.Signature().Results().Len() == 0 {
			return false
		}
		sig := method.Signature()
		inputs := len(slices.DeleteFunc(slices.Collect(sig.Params().Variables()), func(p *types.Var) bool { return isContext(p.Type()) }))
		if sig.Variadic() {
			inputs--
		}
		first, last := sig.Results().At(0).Type(), sig.Results().At(sig.Results().Len()-1).Type()
		return streamrule.Advances(inputs, isBool(last) || isError(last), types.Identical(first, t) || types.Identical(types.NewPointer(first), t))
	})
}

var (
	optionName = regexp.MustCompile(`^opt|Opt`)
	editedName = regexp.MustCompile(`(?i)(opts|options?|config|settings|params|request)$`)
)

// areOptions tests a variadic parameter. The parts of an upload can have the shape
// of options, so it takes a name that says so, theirs or that of what they edit.
func areOptions(p model.Param) bool {
	elem := p.Type.(*types.Slice).Elem()
	name := typeName(elem)
	return hasOptionShape(elem) &&
		(optionName.MatchString(p.Name) || name != nil && optionName.MatchString(name.Name()) || isEditor(elem))
}

// isEditor tells a func(*Config) from a callback such as func(*Event).
func isEditor(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	if !ok || sig.Params().Len() == 0 {
		return false
	}
	target, ok := sig.Params().At(sig.Params().Len() - 1).Type().(*types.Pointer)
	return ok && typeName(target.Elem()) != nil && editedName.MatchString(typeName(target.Elem()).Name())
}

// hasOptionShape tests for a function, an interface with methods, or a struct of
// these and plain values.
func hasOptionShape(t types.Type) bool {
	if readsOrWrites(t) || advances(t) || isTypeParam(t) {
		return false
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return true
	case *types.Signature:
		return !isIterator(u)
	case *types.Interface:
		return !u.Empty() && methodOf(t, "WriteTo") == nil
	case *types.Struct:
		for field := range u.Fields() {
			if !hasOptionShape(field.Type()) {
				return false
			}
		}
		return true
	}
	return false
}
