package check

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/model"
)

func isName(name string) bool { return token.IsIdentifier(name) && name != "_" }

// labelParams gives each parameter the name that the wrapper's documentation shows.
// An unnamed one takes its name from like, a signature that may be nil, or else
// from its type.
func labelParams(m *model.Method, like *types.Signature) {
	taken := map[string]bool{}
	for _, p := range m.Params {
		taken[p.Name] = true
	}
	for i, p := range m.Params {
		label := p.Name
		if label == "" {
			switch {
			case i == m.Context:
				label = "ctx"
			case isHTTP(p.Type, "Request"):
				label = "req"
			case like != nil && isName(like.Params().At(i).Name()):
				label = like.Params().At(i).Name()
			default:
				label = labelFor(p.Type)
			}
			label = model.Unique(label, func(name string) bool { return taken[name] })
		}
		m.Params[i].Label, taken[label] = label, true
	}
}

var basicLabels = map[types.BasicInfo]string{types.IsString: "s", types.IsBoolean: "flag", types.IsFloat: "x", types.IsComplex: "x"}

func labelFor(t types.Type) string {
	switch t := t.(type) {
	case *types.Basic:
		return cmp.Or(basicLabels[t.Info()], "n")
	case *types.Pointer:
		return labelFor(t.Elem())
	case *types.Slice:
		if isBasic(types.Byte)(t.Elem()) {
			return "data"
		}
		if name := typeName(t.Elem()); name != nil && name.Pkg() != nil {
			return model.Untitle(name.Name()) + "List"
		}
		return "values"
	case *types.TypeParam:
		return model.Untitle(t.Obj().Name())
	case *types.Signature:
		return "fn"
	case *types.Chan:
		return "ch"
	}
	if name := typeName(t); name != nil && name.Pkg() != nil {
		return model.Untitle(name.Name())
	}
	return "value"
}

// implementation returns the signature that an interface's method has in a type
// named after the interface, such as DropletsServiceOp for DropletsService, or nil.
// SDKs often name their parameters only there.
func (c *checker) implementation(method *types.Func) *types.Signature {
	recv := method.Signature().Recv()
	if recv == nil || !types.IsInterface(recv.Type()) || typeName(recv.Type()) == nil || method.Pkg() == nil {
		return nil
	}
	scope, prefix := method.Pkg().Scope(), typeName(recv.Type()).Name()
	if c.sortedNames[scope] == nil {
		c.sortedNames[scope] = scope.Names()
	}
	first, _ := slices.BinarySearch(c.sortedNames[scope], prefix)
	for _, name := range c.sortedNames[scope][first:] {
		if !strings.HasPrefix(name, prefix) {
			break
		}
		if t, ok := scope.Lookup(name).(*types.TypeName); ok && t.Exported() && !types.IsInterface(t.Type()) {
			if found, _ := variableMethod(t.Type(), method.Name()); found != nil && types.Identical(found.Type(), method.Type()) {
				return found.Signature()
			}
		}
	}
	return nil
}
