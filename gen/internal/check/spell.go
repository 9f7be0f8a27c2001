package check

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"iter"
	"slices"
	"strings"
)

// A foreignError is about a type that another package keeps to itself.
type foreignError struct{ error }

// spellable says why generated code could not write t, the type of the
// declaration at pos.
func (c *wrapperChecker) spellable(t types.Type, pos token.Pos) error {
	if isBasic(types.Invalid)(t) {
		return fmt.Errorf("a type %w", c.unresolved(pos))
	}
	if basic, ok := t.(*types.Basic); ok {
		return c.predeclared(basic.Name())
	}
	if name := typeName(t); name != nil {
		if err := c.reachable(name); err != nil && name.Pkg() != nil && name.Pkg() != c.pkg {
			return foreignError{err}
		} else if err != nil {
			return err
		}
	}
	for part, holder := range parts(t) {
		if holder != nil && !holder.Exported() && holder.Pkg() != c.pkg {
			return foreignError{fmt.Errorf("%s has the unexported %s of package %s", c.show(t), holder.Name(), holder.Pkg().Path())}
		}
		if err := c.spellable(part, pos); err != nil {
			return err
		}
	}
	return nil
}

// parts yields the types that are written inside t, each with the field or method
// that it belongs to, if any.
func parts(t types.Type) iter.Seq2[types.Type, types.Object] {
	var (
		plain   []types.Type
		holders []types.Object
	)
	switch t := t.(type) {
	case interface{ TypeArgs() *types.TypeList }:
		plain = slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		plain = []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		plain = []types.Type{t.Elem()}
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			plain = append(plain, v.Type())
		}
	case *types.Union:
		for term := range t.Terms() {
			plain = append(plain, term.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			holders = append(holders, field)
		}
	case *types.Interface:
		plain = slices.Collect(t.EmbeddedTypes())
		for method := range t.ExplicitMethods() {
			holders = append(holders, method)
		}
	}
	return func(yield func(types.Type, types.Object) bool) {
		for _, part := range plain {
			if !yield(part, nil) {
				return
			}
		}
		for _, holder := range holders {
			if !yield(holder.Type(), holder) {
				return
			}
		}
	}
}

// reachable says why generated code could not refer to a package-level object.
func (c *wrapperChecker) reachable(object types.Object) error {
	pkg, name := object.Pkg(), object.Name()
	switch {
	case pkg == nil:
		return c.predeclared(name)
	case pkg.Path() == c.pkg.Path():
		if c.isTypeParam(name) {
			return fmt.Errorf("a type parameter hides the package's %s; rename it", name)
		}
	case !object.Exported():
		return fmt.Errorf("%s is not exported by package %s", name, pkg.Path())
	case !c.mayImport(pkg):
		return fmt.Errorf("%s is in package %s, which %s may not import", name, pkg.Path(), c.pkg.Path())
	}
	return nil
}

func (c *wrapperChecker) mayImport(pkg *types.Package) bool {
	own, path := c.pkg.Path(), "/"+pkg.Path()+"/"
	if strings.HasSuffix(c.pkg.Name(), "_test") {
		own = strings.TrimSuffix(own, "_test")
	}
	if i := strings.LastIndex(path, "/internal/"); i >= 0 {
		return i > 0 && strings.HasPrefix("/"+own+"/", path[:i+1])
	}
	return pkg.Path() == own || pkg.Name() != "main" && !strings.HasPrefix(path, "/vendor/")
}

// predeclared refuses a predeclared name that generated code needs but cannot see.
func (c *wrapperChecker) predeclared(name string) error {
	if types.Universe.Lookup(name) != nil && (c.names[name].IsValid() || c.isTypeParam(name)) {
		return fmt.Errorf("generated code needs the predeclared %s, which a declaration in this package hides; rename that", name)
	}
	return nil
}

// unresolved returns the end of a message that starts "a type". It cites the likeliest
// cause: an error on the line of the declaration at pos, or else a failed import.
func (c *fileChecker) unresolved(pos token.Pos) error {
	at := c.loader.Position(pos)
	onLine := func(err types.Error) bool {
		other := c.loader.Position(err.Pos)
		return other.Filename == at.Filename && other.Line == at.Line
	}
	failedImport := func(err types.Error) bool { return strings.HasPrefix(err.Msg, "could not import") }
	for _, isCause := range []func(types.Error) bool{onLine, failedImport} {
		if i := slices.IndexFunc(c.unit.Errors, isCause); i >= 0 {
			return fmt.Errorf("does not resolve: %s: %s", c.place(c.unit.Errors[i].Pos), oneLine(c.unit.Errors[i].Msg))
		}
	}
	return errors.New("does not resolve; it must compile without generated code, and a C type needs a Go type declared for it")
}

// lookup finds a Go name of a directive, and makes sure that generated code can use it.
func (c *wrapperChecker) lookup(l *line, text string) (types.Object, error) {
	// This needs no lookup, and export data leaves most unexported names out.
	if home := l.scope.Unit.Types; home != c.pkg && token.IsIdentifier(text) && !token.IsExported(text) {
		return nil, fmt.Errorf("%s is not exported by package %s; export it, or declare the method again with a word that overrides this one", text, home.Path())
	}
	object, err := l.scope.Lookup(text)
	if err != nil {
		return nil, err
	}
	if err := c.reachable(object); err != nil {
		return nil, err
	}
	if object.Pkg() != c.pkg && c.loader.Imports(object.Pkg().Path(), c.pkg.Path()) {
		return nil, fmt.Errorf("%s would make an import cycle; declare it in this package", text)
	}
	if broken(object.Type()) {
		return nil, fmt.Errorf("the type of %s %w", text, c.unresolved(object.Pos()))
	}
	return object, nil
}

// broken reports an invalid type in or under t. To the type checker, such a type
// implements every interface.
func broken(t types.Type) bool {
	for part := range parts(types.Unalias(t)) {
		if broken(part) {
			return true
		}
	}
	return isInvalid(t)
}
