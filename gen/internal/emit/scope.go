package emit

import (
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/dave/jennifer/jen"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// imports names the packages of one file. Jennifer's own table would not do:
// go/types prints the types, and no name may hide one of the user's.
type imports struct {
	file   *model.File
	byPath map[string]imported
	taken  map[string]bool
}

type imported struct{ name, alias string }

func newImports(file *model.File) *imports {
	im := &imports{file: file, byPath: map[string]imported{}, taken: map[string]bool{"init": true}}
	for _, w := range file.Wrappers {
		for _, name := range typeParamNames(w) {
			im.taken[name] = true
		}
	}
	return im
}

// add returns the file's name for a package.
func (im *imports) add(importPath, name string) string {
	if known, ok := im.byPath[importPath]; ok {
		return known.alias
	}
	taken := func(name string) bool {
		return im.taken[name] || im.file.Declared(name) || types.Universe.Lookup(name) != nil
	}
	alias := name
	if taken(alias) {
		if alias = path.Base(path.Dir(importPath)) + name; !token.IsIdentifier(alias) {
			alias = name + "pkg"
		}
		alias = model.Unique(alias, taken)
	}
	im.byPath[importPath], im.taken[alias] = imported{name, alias}, true
	return alias
}

// declaration lists the standard library first, as goimports does.
func (im *imports) declaration() jen.Code {
	var standard, others []jen.Code
	for _, importPath := range slices.Sorted(maps.Keys(im.byPath)) {
		spec := jen.Lit(importPath)
		if pkg := im.byPath[importPath]; pkg.alias != pkg.name || pkg.name != path.Base(importPath) {
			spec = jen.Id(pkg.alias).Lit(importPath)
		}
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") {
			others = append(others, spec)
		} else {
			standard = append(standard, spec)
		}
	}
	if standard != nil {
		standard = append(standard, jen.Empty())
	}
	return jen.Id("import").Defs(append(standard, others...)...)
}

// A scope is one function's body. It notes each outer name that the body uses, and
// names the variables last, so that they hide none of those.
type scope struct {
	imports *imports
	used    map[string]bool
	locals  []local
	byName  map[string]jen.Code // the variables of [scope.shared]
}

type local struct {
	preferred, fallback string
	code                *jen.Statement
}

// variable returns a placeholder that [scope.close] fills with the preferred name, or
// with the fallback if that is taken. Earlier variables have the first choice.
func (s *scope) variable(preferred, fallback string) jen.Code {
	code := new(jen.Statement)
	s.locals = append(s.locals, local{preferred, fallback, code})
	return code
}

// shared is like variable, but gives the same variable for the same preferred name.
func (s *scope) shared(preferred, fallback string) jen.Code {
	if s.byName[preferred] == nil {
		s.byName[preferred] = s.variable(preferred, fallback)
	}
	return s.byName[preferred]
}

func (s *scope) close() {
	taken := func(name string) bool { return s.used[name] || token.IsKeyword(name) }
	var clashing []local
	for _, l := range s.locals {
		if taken(l.preferred) {
			clashing = append(clashing, l)
		} else {
			l.code.Add(s.id(l.preferred))
		}
	}
	for _, l := range clashing {
		l.code.Add(s.id(model.Unique(l.fallback, taken)))
	}
}

// id refers to a package-level or predeclared name.
func (s *scope) id(name string) *jen.Statement {
	s.used[name] = true
	return jen.Id(name)
}

// qual refers to a name of the runtime or the standard library.
func (s *scope) qual(importPath, name string) *jen.Statement {
	return s.id(s.imports.add(importPath, path.Base(importPath))).Dot(name)
}

func (s *scope) qualifier(pkg *types.Package) string {
	if pkg.Path() == s.imports.file.Package.Path() {
		return ""
	}
	return s.imports.add(pkg.Path(), pkg.Name())
}

func (s *scope) object(object types.Object) *jen.Statement {
	if name := s.qualifier(object.Pkg()); name != "" {
		return s.id(name).Dot(object.Name())
	}
	return s.id(object.Name())
}

// typ prints t as it was written, aliases included.
func (s *scope) typ(t types.Type) *jen.Statement {
	text := types.TypeString(t, s.qualifier)
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.' }
	for name := range strings.FieldsFuncSeq(text, separates) {
		name, _, _ = strings.Cut(strings.TrimLeft(name, "."), ".")
		s.used[name] = true
	}
	return jen.Id(text)
}

func (s *scope) context() *jen.Statement { return s.qual("context", "Context") }

// fieldNames gives out the names of one struct's fields.
type fieldNames map[string]bool

func (f fieldNames) add(preferred string) string {
	name := model.Unique(preferred, func(name string) bool { return f[name] })
	f[name] = true
	return name
}

// addExported gives a name that encoding/json and the runtime can see.
func (f fieldNames) addExported(preferred string) string {
	if preferred = model.Title(preferred); !token.IsExported(preferred) {
		preferred = "X" + preferred
	}
	return f.add(preferred)
}

// preferredFor suggests an unexported name for the field that serves a method.
func (f fieldNames) preferredFor(method string) string {
	preferred := model.Untitle(method)
	if f[preferred] || token.IsKeyword(preferred) {
		preferred += "Method"
	}
	return preferred
}
