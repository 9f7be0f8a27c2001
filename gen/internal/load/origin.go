package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
)

// writtenOrigin reads the B of a dependency's "type A B" from its source, or returns
// nil. Export data keeps only A's underlying type, and so loses B's directives.
func (u *Unit) writtenOrigin(name *types.TypeName) types.Type {
	file, spec := u.findType(name)
	if spec == nil {
		return nil
	}
	if _, isLiteral := ast.Unparen(spec.Type).(*ast.InterfaceType); isLiteral {
		return nil
	}
	origin, _, _ := strings.Cut(types.ExprString(ast.Unparen(spec.Type)), "[")
	if object, err := (Annotation{File: file, Unit: u}).Lookup(origin); err == nil {
		return object.Type()
	}
	if !token.IsIdentifier(origin) {
		return nil
	}
	// Export data leaves out an unexported B, too.
	return types.NewNamed(types.NewTypeName(token.NoPos, u.Types, origin, nil), name.Type().Underlying(), nil)
}

// findType starts with the file that export data names, so as to parse no other.
// A //line comment may have made that name wrong.
func (u *Unit) findType(name *types.TypeName) (*ast.File, *ast.TypeSpec) {
	files, home := u.sources, filepath.Base(u.loader.Fset.Position(name.Pos()).Filename)
	if i := slices.IndexFunc(files, func(f *File) bool { return filepath.Base(f.Path) == home }); i >= 0 {
		files = slices.Concat(files[i:], files[:i])
	}
	for _, f := range files {
		if spec := f.typeNamed(u.loader.Fset, name.Name()); spec != nil {
			return f.Syntax, spec
		}
	}
	return nil, nil
}

func (f *File) typeNamed(fset *token.FileSet, name string) *ast.TypeSpec {
	if f.typesByName == nil {
		f.parse(fset)
		f.typesByName = map[string]*ast.TypeSpec{}
		for _, spec := range f.Types() {
			f.typesByName[spec.Name.Name] = spec
		}
	}
	return f.typesByName[name]
}
