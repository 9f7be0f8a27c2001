package load

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/gcexportdata"
)

// isImportPath refuses what the go command would read as a pattern or a file.
func isImportPath(path string) bool {
	isFile := strings.HasSuffix(path, ".go") && !strings.Contains(path, "/")
	return module.CheckImportPath(path) == nil && !strings.Contains(path, "...") && !isFile &&
		!slices.Contains([]string{"C", "all", "cmd", "main", "std", "tool", "work"}, path)
}

// fetch has the go command describe, and compile, those of the packages that it
// has not been asked about yet.
func (l *Loader) fetch(paths []string) error {
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		return l.metadata[path] != nil || !isImportPath(path)
	})
	if len(paths) == 0 {
		return nil
	}
	listings, err := l.goList(paths, "-export", "-deps", "-buildvcs=false", "-pgo=off", "-json=Dir,ImportPath,Export,GoFiles,CgoFiles,Imports,Error")
	for _, found := range listings {
		l.metadata[found.ImportPath] = found
	}
	return err
}

// prefetch fetches what the package in the loader's directory will probably need. It
// runs while the go command lists that package's files, as the two commands are most
// of a small go:generate run. A wrong guess, or an error, costs only time.
func (l *Loader) prefetch() {
	var (
		paths     []string
		mentioned bool
	)
	entries, _ := os.ReadDir(l.dir)
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, ".go") || strings.Contains(name, ".retrygen") {
			continue
		}
		src, _ := os.ReadFile(filepath.Join(l.dir, name))
		mentions := bytes.Contains(src, []byte("//retry:")) || bytes.Contains(src, []byte("//freq:"))
		if strings.HasSuffix(name, "_test.go") {
			if mentions {
				return // the tests' imports would need a second go command
			}
		} else if included, _ := build.Default.MatchFile(l.dir, name); included {
			syntax, _ := parser.ParseFile(token.NewFileSet(), name, src, parser.ImportsOnly)
			paths, mentioned = append(paths, (&File{Syntax: syntax}).imports()...), mentioned || mentions
		}
	}
	if mentioned {
		_ = l.fetch(paths)
	}
}

// importPackage returns the types of a dependency.
func (l *Loader) importPackage(path string) (*types.Package, error) {
	if pkg := l.imported[path]; pkg != nil && pkg.Complete() {
		return pkg, nil
	}
	if err := l.fetch([]string{path}); err != nil {
		return nil, err
	}
	meta := l.metadata[path]
	switch {
	case meta == nil:
		return nil, fmt.Errorf("%q is not an import path", path)
	case meta.Export != "":
		return l.readExportData(meta)
	case len(meta.roles()) == 0 && meta.Error != nil:
		return nil, errors.New(strings.Join(strings.Fields(meta.Error.Err), " "))
	case l.checking[path]:
		return nil, errors.New("import cycle")
	}
	// It does not compile, perhaps only for want of its own generated code.
	l.checking[path] = true
	files, _, err := l.read(meta.roles())
	if err != nil {
		return nil, err
	}
	l.imported[path] = l.check(path, files, nil).Types
	return l.imported[path], nil
}

func (l *Loader) readExportData(meta *listing) (*types.Package, error) {
	file, err := os.Open(meta.Export)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := gcexportdata.NewReader(file) //nolint:staticcheck // before Go 1.28, export data comes in an archive
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(data, l.Fset, l.imported, meta.ImportPath)
}

// Imports reports whether the dependency at from imports to, directly or not.
func (l *Loader) Imports(from, to string) bool {
	seen := map[string]bool{}
	var reaches func(path string) bool
	reaches = func(path string) bool {
		if seen[path] || l.metadata[path] == nil {
			return false
		}
		seen[path] = true
		return path == to || slices.ContainsFunc(l.metadata[path].Imports, reaches)
	}
	return l.metadata[to] != nil && reaches(from)
}

// UnitOf returns the unit of any loaded package, which is how a type from
// export data finds its directives.
func (l *Loader) UnitOf(pkg *types.Package) (*Unit, error) {
	if unit := l.units[pkg]; unit != nil {
		return unit, nil
	}
	// So far, pkg may hold only what other packages' export data mentions.
	if _, err := l.importPackage(pkg.Path()); err != nil {
		return nil, err
	}
	files, _, err := l.read(l.metadata[pkg.Path()].roles())
	if err != nil {
		return nil, err
	}
	unit := l.newUnit(pkg, slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return !f.mentioned }))
	unit.sources = files
	return unit, nil
}
