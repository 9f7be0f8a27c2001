// Package check turns a package's directives and types into the model, or says
// what is wrong with them.
package check

import (
	"fmt"
	"go/token"
	"go/types"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// Package returns a model for each file of the build that declares a type to wrap.
// The models are fit for use only if there are no problems.
func Package(loader *load.Loader, pkg *load.Package) (map[*load.File]*model.File, []directive.Problem) {
	c := &checker{
		loader:      loader,
		generated:   map[string]token.Pos{},
		stored:      map[string]storedBy{},
		streams:     map[types.Type]bool{},
		packages:    map[*load.Unit]*packageLines{},
		reached:     map[*directive.Line]bool{},
		sortedNames: map[*types.Scope][]string{},
		ledger:      newLedger(),
	}
	files, units := map[*load.File]*model.File{}, map[*load.Unit]*fileChecker{}
	for _, f := range pkg.Files {
		if !f.Excluded() {
			c.problems = append(c.problems, f.Problems...)
		}
		if f.Unit == nil {
			continue
		}
		if units[f.Unit] == nil {
			units[f.Unit] = c.newFileChecker(f.Unit, pkg.Files)
		}
		if file := units[f.Unit].file(f); file.Wrappers != nil {
			files[f] = file
		}
	}
	for _, f := range pkg.Files {
		if f.Unit != nil && f.Decls != nil {
			units[f.Unit].checkPackageLines(f, pkg.Files)
			units[f.Unit].checkUnreached(f)
		}
	}
	c.checkEffects(pkg.Files)
	return files, c.problems
}

// A checker holds what the files of one directory share.
type checker struct {
	loader      *load.Loader
	problems    []directive.Problem
	generated   map[string]token.Pos // the cause of each generated name, as "package.name"
	stored      map[string]storedBy
	streams     map[types.Type]bool // the answers of reachesStream
	packages    map[*load.Unit]*packageLines
	reached     map[*directive.Line]bool // the lines that checkLine has seen
	sortedNames map[*types.Scope][]string
	ledger      ledger
}

func (c *checker) errorf(pos token.Pos, format string, args ...any) {
	c.problems = append(c.problems, directive.Problem{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

// refuse reports what is wrong with a word.
func (c *checker) refuse(word *directive.Word, err error) {
	c.errorf(word.Pos, "%s: %v", word.Key, err)
}

// place cites a second position in a message.
func (c *checker) place(pos token.Pos) string { return c.loader.Position(pos).String() }

// A fileChecker checks the files of one unit.
type fileChecker struct {
	*checker
	unit     *load.Unit
	pkg      *types.Package
	names    map[string]token.Pos
	imported map[string]token.Pos // the names that imports declare, with a file that has each
	// annotated has the declarations with directives, by the name of their type.
	annotated map[string][]annotated
}

// An annotated is a declaration with directives, and its file.
type annotated struct {
	directive.Decl
	file *load.File
}

func (c *checker) newFileChecker(unit *load.Unit, files []*load.File) *fileChecker {
	fc := &fileChecker{
		checker: c, unit: unit, pkg: unit.Types, names: unit.Names(),
		imported: map[string]token.Pos{}, annotated: map[string][]annotated{},
	}
	for file := range fc.pkg.Scope().Children() {
		for _, name := range file.Names() {
			fc.imported[name] = file.Pos()
		}
	}
	for _, f := range files {
		if f.Unit == unit {
			for _, decl := range f.Decls {
				fc.annotated[decl.Type] = append(fc.annotated[decl.Type], annotated{decl, f})
			}
		}
	}
	return fc
}

func (c *fileChecker) file(f *load.File) *model.File {
	file := &model.File{Package: c.pkg, Constraint: f.Constraint(), Declared: c.declared}
	for _, spec := range f.Types() {
		name, _ := c.pkg.Scope().Lookup(spec.Name.Name).(*types.TypeName)
		if name != nil && name.Pos() != spec.Name.Pos() {
			name = nil // it is declared twice
		}
		if covered := name != nil && c.coveredByPackage(name); !covered && c.annotated[spec.Name.Name] == nil {
			continue
		}
		w := c.newWrapperChecker(f, name)
		if w.checkType(spec) {
			w.check()
			file.Wrappers = append(file.Wrappers, w.Wrapper)
			continue
		}
		for _, a := range c.annotated[spec.Name.Name] { // its lines may hold mistakes of their own
			w.linesOf(load.Annotation{Lines: a.Lines, File: a.file.Syntax, Unit: c.unit}, a.Target)
		}
	}
	return file
}

func (c *fileChecker) declared(name string) bool {
	_, written := c.names[name]
	return written || c.generated[c.pkg.Name()+"."+name].IsValid()
}

// checkUnreached refuses the directives of methods that no wrapper has.
func (c *fileChecker) checkUnreached(f *load.File) {
	for _, decl := range f.Decls {
		for _, l := range decl.Lines {
			switch {
			case c.reached[l]:
			case !token.IsExported(decl.Method):
				c.errorf(l.Pos, "misplaced %s directive: the wrapper of a struct has only its exported methods; "+
					"export %s, or declare an interface with that method and annotate it there", l.Kind, decl.Method)
			default:
				c.errorf(l.Pos, "misplaced %s directive: %s is not a struct that is declared under that name in a file like this one, test or not; "+
					"move the line above the struct, with for=%s", l.Kind, decl.Type, decl.Method)
			}
		}
	}
}
