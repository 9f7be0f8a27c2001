package load

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// A role says whether a file is built, is a test, or is left out by its constraints.
type role int

const (
	built role = iota
	internalTest
	externalTest
	excluded
)

// A File is a Go file that retrygen did not write.
type File struct {
	Path   string
	Syntax *ast.File
	Decls  []directive.Decl
	// Problems holds the misplaced directives, or a syntax error that may have
	// damaged a directive or its declaration.
	Problems []directive.Problem
	// Unit is the package that gives meaning to the file's names. It is nil if the
	// file is excluded, or no file in its role has directives.
	Unit *Unit

	role         role
	src          []byte
	mentioned    bool // it may hold directives
	syntaxErrors []directive.Problem
	typesByName  map[string]*ast.TypeSpec // filled on first use
}

// read returns the user's files among paths, and separately those that retrygen wrote.
func (l *Loader) read(paths map[string]role) (files []*File, outputs map[string][]byte, _ error) {
	overlay, err := l.overlay()
	if err != nil {
		return nil, nil, err
	}
	outputs = map[string][]byte{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		src, err := os.ReadFile(cmp.Or(overlay[path], path))
		switch {
		case err != nil:
			return nil, nil, err
		case isOutput(path, src):
			outputs[path] = src
		default:
			files = append(files, &File{Path: path, role: paths[path], src: src, mentioned: directive.Mentioned(string(src))})
		}
	}
	return files, outputs, nil
}

// Excluded reports whether build constraints leave the file out.
func (f *File) Excluded() bool { return f.role == excluded }

// Annotated reports whether the file holds directives, right or wrong.
func (f *File) Annotated() bool { return f.Decls != nil || f.Problems != nil }

func (f *File) parse(fset *token.FileSet) {
	if f.Syntax != nil {
		return
	}
	var err error
	f.Syntax, err = parser.ParseFile(fset, f.Path, f.src, parser.ParseComments|parser.AllErrors|parser.SkipObjectResolution)
	list, _ := err.(scanner.ErrorList) //nolint:errorlint // ParseFile documents this type
	for _, e := range list {
		f.syntaxErrors = append(f.syntaxErrors, directive.Problem{Pos: f.Syntax.FileStart + token.Pos(e.Pos.Offset), Message: "syntax error: " + e.Msg})
	}
	if !f.mentioned {
		return
	}
	f.Decls, f.Problems = directive.Scan(f.Syntax)
	// A syntax error can make a well-placed directive look misplaced.
	if f.syntaxErrors != nil && (f.Problems != nil || !f.Syntax.Package.IsValid()) {
		f.Decls, f.Problems = nil, f.syntaxErrors[:1:1]
	}
}

// SyntaxError returns the first syntax error inside a node of the file.
func (f *File) SyntaxError(node ast.Node) (directive.Problem, bool) {
	for _, problem := range f.syntaxErrors {
		if node.Pos() <= problem.Pos && problem.Pos <= node.End() {
			return problem, true
		}
	}
	return directive.Problem{}, false
}

// Types lists the file's package-level types.
func (f *File) Types() (specs []*ast.TypeSpec) {
	for _, decl := range f.Syntax.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
			for _, spec := range group.Specs {
				specs = append(specs, spec.(*ast.TypeSpec))
			}
		}
	}
	return specs
}

// DeclaresMatch reports whether the name of one of the file's types fits a pattern.
func (f *File) DeclaresMatch(pattern string) bool {
	return slices.ContainsFunc(f.Types(), func(spec *ast.TypeSpec) bool { return directive.Matches(pattern, spec.Name.Name) })
}

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value)
	return path
}

func (f *File) imports() (paths []string) {
	for _, spec := range f.Syntax.Imports {
		paths = append(paths, importPath(spec))
	}
	return paths
}

// namedPackages guesses which packages the file's directives name by path, so
// that they load with the imports. A wrong guess costs only time.
func (f *File) namedPackages() (paths []string) {
	for _, decl := range f.Decls {
		for _, line := range decl.Lines {
			for _, word := range line.Words {
				items, _ := directive.List(word.Value)
				for _, item := range items {
					qualifier, name := directive.Name(strings.TrimPrefix(item, "*"))
					imported := func(spec *ast.ImportSpec) bool {
						return spec.Name.String() == qualifier || path.Base(importPath(spec)) == qualifier
					}
					if token.IsExported(name) && !slices.ContainsFunc(f.Syntax.Imports, imported) &&
						(line.Kind == directive.Retry || strings.Contains(qualifier, "/")) {
						paths = append(paths, qualifier)
					}
				}
			}
		}
	}
	return paths
}

// declared lists the file's package-level names, and its methods as "Type.Method".
func (f *File) declared() (names []*ast.Ident) {
	for _, decl := range f.Syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				names = append(names, decl.Name)
			} else if receiver := directive.Receiver(decl); receiver != "" {
				names = append(names, &ast.Ident{NamePos: decl.Name.Pos(), Name: receiver + "." + decl.Name.Name})
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, spec.Name)
				case *ast.ValueSpec:
					names = append(names, spec.Names...)
				}
			}
		}
	}
	return names
}
