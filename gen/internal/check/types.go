package check

import (
	"go/token"
	"go/types"
	"strings"
)

var (
	errorType      = types.Universe.Lookup("error").Type()
	errorInterface = errorType.Underlying().(*types.Interface)
)

// A typeTest classifies a type.
type typeTest = func(types.Type) bool

func isError(t types.Type) bool   { return types.Identical(t, errorType) }
func isContext(t types.Type) bool { return isNamed(t, "context", "Context") }
func isInvalid(t types.Type) bool { return t.Underlying() == types.Typ[types.Invalid] }

var (
	isBool    = isBasic(types.Bool)
	isInteger = hasKind(types.IsInteger)
	isOrdered = hasKind(types.IsOrdered)
)

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

func isBasic(kind types.BasicKind) typeTest {
	return func(t types.Type) bool { return types.Identical(t, types.Typ[kind]) }
}

// hasKind tests the underlying type, or all that a type parameter may have.
func hasKind(info types.BasicInfo) typeTest {
	var terms []*types.Term
	for _, basic := range types.Typ {
		if basic.Info()&info != 0 && basic.Info()&types.IsUntyped == 0 {
			terms = append(terms, types.NewTerm(true, basic))
		}
	}
	constraint := types.NewInterfaceType(nil, []types.Type{types.NewUnion(terms)}).Complete()
	return func(t types.Type) bool { return !isInvalid(t) && types.Satisfies(t, constraint) }
}

// isNamed goes by name, as the runtime's packages need not be loaded.
func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

func isType(path, name string) typeTest {
	return func(t types.Type) bool { return isNamed(t, path, name) }
}

// isHTTP tests for a pointer to a type of net/http.
func isHTTP(t types.Type, name string) bool {
	pointer, ok := types.Unalias(t).(*types.Pointer)
	return ok && isNamed(pointer.Elem(), "net/http", name)
}

// isFunc tests for a function, not generic, with one result and these parameters.
func isFunc(t types.Type, result typeTest, params ...typeTest) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && sig.TypeParams().Len() == 0 && hasShape(sig, result, params...)
}

func hasShape(sig *types.Signature, result typeTest, params ...typeTest) bool {
	if sig.Params().Len() != len(params) || sig.Results().Len() != 1 || !result(sig.Results().At(0).Type()) {
		return false
	}
	for i, test := range params {
		if !test(sig.Params().At(i).Type()) {
			return false
		}
	}
	return true
}

func returnsError(sig *types.Signature) bool {
	n := sig.Results().Len()
	return n > 0 && isError(sig.Results().At(n-1).Type())
}

// typeName returns the name of a defined type or an alias, or nil.
func typeName(t types.Type) *types.TypeName {
	switch t := t.(type) {
	case *types.Named:
		return t.Obj()
	case *types.Alias:
		return t.Obj()
	}
	return nil
}

// structOf returns the struct that t is or points to, or nil.
func structOf(t types.Type) *types.Struct {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, _ := t.Underlying().(*types.Struct)
	return s
}

// elementOf returns what a slice, an array or a map holds, or nil.
func elementOf(t types.Type) types.Type {
	switch u := t.Underlying().(type) {
	case *types.Slice:
		return u.Elem()
	case *types.Array:
		return u.Elem()
	case *types.Map:
		return u.Elem()
	}
	return nil
}

// evaluate has the type checker try an expression over some objects.
func evaluate(expr string, objects ...types.Object) (types.TypeAndValue, error) {
	pkg := types.NewPackage("trial", "trial")
	for _, object := range objects {
		pkg.Scope().Insert(object)
	}
	return types.Eval(token.NewFileSet(), pkg, token.NoPos, expr)
}

func compiles(expr string, objects ...types.Object) bool {
	_, err := evaluate(expr, objects...)
	return err == nil
}

// methodOf finds an exported method in t's method set.
func methodOf(t types.Type, name string) *types.Func {
	object, _, _ := types.LookupFieldOrMethod(t, false, nil, name)
	method, _ := object.(*types.Func)
	return method
}

// variableMethod finds an exported method that a variable of type t has. It also
// reports whether an embedded field brings it.
func variableMethod(t types.Type, name string) (_ *types.Func, promoted bool) {
	object, index, _ := types.LookupFieldOrMethod(t, true, nil, name)
	method, _ := object.(*types.Func)
	return method, len(index) > 1
}

func methodID(sibling types.Object, name string) string { return types.Id(sibling.Pkg(), name) }

// show prints a type for a message.
func (c *fileChecker) show(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == c.pkg {
			return ""
		}
		return pkg.Name()
	})
}

// isContinuation reports whether err only adds to the previous error, as "other
// declaration" does.
func isContinuation(err types.Error) bool { return strings.HasPrefix(err.Msg, "\t") }

func oneLine(message string) string { return strings.Join(strings.Fields(message), " ") }
