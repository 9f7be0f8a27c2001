// Package load reads packages for the generator. It checks their declarations
// from source, without retrygen's old output and in spite of errors, and takes
// their dependencies from export data.
package load

import (
	"context"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"sync"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// A Loader holds everything read in one run. It is for one goroutine.
type Loader struct {
	Fset *token.FileSet

	ctx      context.Context
	dir      string
	flags    []string
	overlay  func() (map[string]string, error)
	metadata map[string]*listing
	imported map[string]*types.Package
	checking map[string]bool // breaks import cycles
	units    map[*types.Package]*Unit
}

// A Package is a directory that the patterns matched.
type Package struct {
	Files   []*File           // by path; only parsed if one may hold directives
	Outputs map[string][]byte // what retrygen wrote earlier, by path
	// Dependency is set outside the main module or workspace.
	Dependency bool

	path string
}

// New returns a loader that runs the go command in dir, an absolute path.
func New(ctx context.Context, dir, tags string) *Loader {
	l := &Loader{
		Fset:     token.NewFileSet(),
		ctx:      ctx,
		dir:      dir,
		metadata: map[string]*listing{},
		imported: map[string]*types.Package{"unsafe": types.Unsafe},
		checking: map[string]bool{},
		units:    map[*types.Package]*Unit{},
	}
	l.overlay = sync.OnceValues(l.readOverlay)
	if tags != "" {
		l.flags = []string{"-tags=" + tags}
	}
	return l
}

// Load returns the packages that match patterns.
func (l *Loader) Load(patterns []string) ([]*Package, error) {
	var ahead sync.WaitGroup
	ahead.Go(func() { _, _ = l.overlay() }) // read reports its error
	if len(patterns) == 0 || slices.Equal(patterns, []string{"."}) {
		ahead.Go(l.prefetch)
	}
	listings, err := l.list(patterns)
	ahead.Wait()
	if err != nil {
		return nil, err
	}
	var (
		pkgs    []*Package
		imports []string
	)
	for _, found := range listings {
		pkg, err := l.readPackage(found)
		if err != nil {
			return nil, err
		}
		pkgs, imports = append(pkgs, pkg), append(imports, pkg.imports()...)
	}
	if err := l.fetch(imports); err != nil {
		return nil, err
	}
	for _, pkg := range pkgs {
		l.checkPackage(pkg)
	}
	return pkgs, nil
}

func (l *Loader) readPackage(found *listing) (*Package, error) {
	files, outputs, err := l.read(found.roles())
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if f.mentioned {
			f.parse(l.Fset)
		}
	}
	if slices.ContainsFunc(files, (*File).Annotated) {
		for _, f := range files {
			f.parse(l.Fset)
		}
	}
	return &Package{Files: files, Outputs: outputs, Dependency: found.Module != nil && !found.Module.Main, path: found.ImportPath}, nil
}

// Skips reports whether build constraints keep this run from generating for f: they
// exclude directives that concern one of its types, or f itself while some do.
func (p *Package) Skips(f *File) bool {
	concerns := func(decl directive.Decl) bool {
		if decl.Type != "" {
			return f.DeclaresMatch(decl.Type)
		}
		return slices.ContainsFunc(decl.Lines, func(line *directive.Line) bool {
			patterns, _ := directive.Patterns(line)
			return slices.ContainsFunc(patterns, func(p directive.Pattern) bool { return f.DeclaresMatch(p.Type) })
		})
	}
	return slices.ContainsFunc(p.Files, func(other *File) bool {
		return (f.Excluded() || other.Excluded()) && other.Decls != nil &&
			other.Syntax.Name.Name == f.Syntax.Name.Name && slices.ContainsFunc(other.Decls, concerns)
	})
}

// with returns the files that have one of the roles.
func (p *Package) with(roles ...role) []*File {
	return slices.DeleteFunc(slices.Clone(p.Files), func(f *File) bool { return !slices.Contains(roles, f.role) })
}

// annotates reports whether there is something to generate in one of the roles.
func (p *Package) annotates(roles ...role) bool {
	return slices.ContainsFunc(p.with(roles...), func(f *File) bool { return f.Decls != nil })
}

// imports lists what checkPackage will need.
func (p *Package) imports() (paths []string) {
	needed := false
	for _, r := range []role{externalTest, internalTest, built} { // each sees those after it
		if needed = needed || p.annotates(r); !needed {
			continue
		}
		for _, f := range p.with(r) {
			paths = append(append(paths, f.imports()...), f.namedPackages()...)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == p.path })
}

// checkPackage sets the Unit of the files. Tests get units of their own,
// so that no other output comes to depend on what a test declares.
func (l *Loader) checkPackage(p *Package) {
	assign := func(r role, unit *Unit) {
		unit.neighbours = p.Files
		for _, f := range p.with(r) {
			f.Unit = unit
		}
	}
	if p.annotates(built) {
		assign(built, l.check(p.path, p.with(built), nil))
	}
	if p.annotates(internalTest, externalTest) {
		tested := l.check(p.path, p.with(built, internalTest), nil)
		assign(internalTest, tested)
		if p.annotates(externalTest) {
			assign(externalTest, l.check(p.path+"_test", p.with(externalTest), tested.Types))
		}
	}
}

// Position resolves pos, with the path as [Loader.Relative] gives it.
func (l *Loader) Position(pos token.Pos) token.Position {
	position := l.Fset.Position(pos)
	position.Filename = l.Relative(position.Filename)
	return position
}

// Relative returns path as seen from the loader's directory, if that is shorter.
func (l *Loader) Relative(path string) string {
	if relative, err := filepath.Rel(l.dir, path); err == nil && len(relative) < len(path) {
		return relative
	}
	return path
}
