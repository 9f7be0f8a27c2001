package load

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// A Unit is one package's types and directives.
type Unit struct {
	Types  *types.Package
	Errors []types.Error // none if it came from export data

	loader     *Loader
	tested     *types.Package // for an external test, the package with its test files
	neighbours []*File        // every file of the directory
	sources    []*File        // if it came from export data; parsed on demand
	onPackage  []Annotation
	decls      map[directive.Target]Annotation
	origins    map[string]types.Type           // B, for "type A B"
	docs       map[token.Pos]*ast.CommentGroup // of methods, by the positions of their names
	methods    map[token.Pos]funcDecl          // likewise, those that have a receiver
}

type funcDecl struct {
	syntax *ast.FuncDecl
	file   *File
}

// An Annotation is some directives and the file that holds them.
type Annotation struct {
	Lines []*directive.Line
	File  *ast.File
	Unit  *Unit
}

func (l *Loader) newUnit(pkg *types.Package, files []*File) *Unit {
	u := &Unit{Types: pkg, loader: l, decls: map[directive.Target]Annotation{}}
	l.units[pkg] = u
	for _, f := range files {
		f.parse(l.Fset)
		for _, decl := range f.Decls {
			if a := (Annotation{decl.Lines, f.Syntax, u}); decl.Type == "" {
				u.onPackage = append(u.onPackage, a)
			} else {
				u.decls[decl.Target] = a
			}
		}
	}
	return u
}

// check type-checks the declarations of files.
func (l *Loader) check(path string, files []*File, tested *types.Package) *Unit {
	u := l.newUnit(types.NewPackage(path, ""), files)
	u.tested = tested
	var syntax []*ast.File
	for _, f := range files {
		if f.Syntax.Package.IsValid() {
			syntax = append(syntax, f.Syntax)
		}
	}
	config := &types.Config{
		Importer:         u,
		IgnoreFuncBodies: true,
		FakeImportC:      true,
		Error: func(err error) {
			if typeErr, ok := errors.AsType[types.Error](err); ok {
				u.Errors = append(u.Errors, typeErr)
			}
		},
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	_ = types.NewChecker(config, l.Fset, u.Types, info).Files(syntax) // the errors are in u.Errors

	u.origins, u.docs, u.methods = map[string]types.Type{}, map[token.Pos]*ast.CommentGroup{}, map[token.Pos]funcDecl{}
	for _, f := range files {
		for _, spec := range f.Types() {
			u.noteType(spec, info)
		}
		for _, decl := range f.Syntax.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && method.Recv != nil {
				u.docs[method.Name.Pos()], u.methods[method.Name.Pos()] = method.Doc, funcDecl{method, f}
			}
		}
	}
	return u
}

func (u *Unit) noteType(spec *ast.TypeSpec, info *types.Info) {
	u.origins[spec.Name.Name] = info.Types[spec.Type].Type
	if literal, ok := ast.Unparen(spec.Type).(*ast.InterfaceType); ok {
		for _, field := range literal.Methods.List {
			u.docs[field.Pos()] = field.Doc
		}
	}
}

// Doc returns the prose above a method that this unit's source declares.
func (u *Unit) Doc(method *types.Func) string { return u.docs[method.Pos()].Text() }

// Import implements [types.Importer].
func (u *Unit) Import(path string) (*types.Package, error) {
	switch {
	case u.tested != nil && path == u.tested.Path():
		return u.tested, nil
	case path == u.Types.Path():
		return u.Types, nil
	}
	return u.loader.importPackage(path)
}

// On returns the directives above a type or a method of this unit. It goes by name,
// as the positions in export data are unreliable: cgo and //line change them, and
// they stop at line 65,536.
func (u *Unit) On(target directive.Target) Annotation { return u.decls[target] }

// OnPackage returns the directives above each of the unit's package clauses.
func (u *Unit) OnPackage() []Annotation { return u.onPackage }

// Definition returns the type on the right of a type's declaration.
func (u *Unit) Definition(name *types.TypeName) types.Type {
	if t := u.origins[name.Name()]; t != nil {
		return t
	}
	if alias, ok := name.Type().(*types.Alias); ok {
		return alias.Rhs()
	}
	if t := u.writtenOrigin(name); t != nil {
		return t
	}
	return name.Type().Underlying()
}

// Names returns the package-level names of the unit's package, and its methods as
// "Type.Method". Those in files that this build leaves out have no position, as
// they may be declared again.
func (u *Unit) Names() map[string]token.Pos {
	names := map[string]token.Pos{}
	for _, f := range u.neighbours {
		if f.Syntax.Name.Name != u.Types.Name() {
			continue
		}
		for _, name := range f.declared() {
			if !f.Excluded() {
				names[name.Name] = name.Pos()
			} else if _, ok := names[name.Name]; !ok {
				names[name.Name] = token.NoPos
			}
		}
	}
	return names
}
