// Package gen is the generator behind the retrygen command. It reads //retry: and
// //freq: directives and returns files and diagnostics; it prints and writes nothing.
package gen

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/retrygen/retrygen/gen/internal/check"
	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/emit"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
)

// Config says what to read.
type Config struct {
	// Dir is where the go command runs, and what the paths of a [Result] are
	// relative to. Empty is the current directory.
	Dir string
	// Patterns are package patterns, as for the go command. None is ".".
	Patterns []string
	// Tags are build tags, as for the go command's -tags.
	Tags string
}

// A Result is what a run found. A package adds no Files if it has a diagnostic, or
// lies outside the main module or workspace.
type Result struct {
	Files       []File
	Diagnostics []Diagnostic // mistakes, in the order of the source
	Notices     []Diagnostic // remarks, such as that a file was skipped

	wrappers []*model.Wrapper
}

// A File is a generated file as it should be, and as it is.
type File struct {
	Path string
	New  []byte // nil for an orphan, which should be removed
	Old  []byte // with LF line ends; nil if the file is missing
}

// Current reports whether the file on disk needs no change.
func (f File) Current() bool { return f.New != nil && bytes.Equal(f.New, f.Old) }

// A Diagnostic is a message about a place in the source.
type Diagnostic struct {
	Position token.Position // the zero value if it concerns the whole run
	Message  string
}

// String returns "file:line:col: message".
func (d Diagnostic) String() string {
	if !d.Position.IsValid() {
		return d.Message
	}
	return d.Position.String() + ": " + d.Message
}

var builtWith = runtime.Version() // tests make it older

// Generate works out the generated files of some packages. Mistakes in the source
// are diagnostics; an error means that the packages could not be read.
func Generate(ctx context.Context, config Config) (*Result, error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	result, err := generate(load.New(ctx, dir, config.Tags), config.Patterns)
	if err == nil && result.Diagnostics == nil {
		return result, nil
	}
	switch cause := load.Outdated(ctx, dir, builtWith); {
	case cause == "":
	case err != nil:
		err = fmt.Errorf("%w; %s", err, cause)
	default:
		result.Notices = append(result.Notices, Diagnostic{Message: cause})
	}
	return result, err
}

func generate(loader *load.Loader, patterns []string) (*Result, error) {
	pkgs, err := loader.Load(patterns)
	if err != nil {
		return nil, err
	}
	result := new(Result)
	for _, pkg := range pkgs {
		if err := result.add(loader, pkg); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(result.Diagnostics, func(a, b Diagnostic) int {
		p, q := a.Position, b.Position
		return cmp.Or(cmp.Compare(p.Filename, q.Filename), p.Line-q.Line, p.Column-q.Column, cmp.Compare(a.Message, b.Message))
	})
	// A line is checked once for each type and method that inherits it.
	result.Diagnostics = slices.CompactFunc(result.Diagnostics, func(a, b Diagnostic) bool { return a.String() == b.String() })
	return result, nil
}

func (r *Result) add(loader *load.Loader, pkg *load.Package) error {
	models, problems := check.Package(loader, pkg)
	orphans := maps.Clone(pkg.Outputs)
	for _, source := range pkg.Files {
		path := load.OutputPath(source.Path)
		_, ours := pkg.Outputs[path]
		switch {
		case models[source] != nil:
			if _, err := os.Lstat(path); err == nil && !ours {
				problems = append(problems, directive.Problem{Pos: source.Syntax.FileStart,
					Message: fmt.Sprintf("%s is in the way, and retrygen did not write it; rename or remove it", loader.Relative(path))})
			}
		case source.Excluded() && (source.Annotated() || pkg.Skips(source)):
			r.Notices = append(r.Notices, Diagnostic{loader.Position(source.Syntax.FileStart),
				"skipped, as build constraints exclude this file; to generate for it, set -tags, GOOS or GOARCH"})
		case !ours || !pkg.Skips(source):
			continue
		}
		delete(orphans, path)
	}
	for _, problem := range problems {
		r.Diagnostics = append(r.Diagnostics, Diagnostic{loader.Position(problem.Pos), problem.Message})
	}
	if problems != nil {
		return nil
	}

	if i := slices.IndexFunc(pkg.Files, (*load.File).Annotated); pkg.Dependency && i >= 0 {
		r.Notices = append(r.Notices, Diagnostic{loader.Position(pkg.Files[i].Syntax.FileStart),
			"this package belongs to a dependency, so its files are left alone; to generate for it, run retrygen in its module"})
	}
	addFile := func(path string, content []byte) {
		if pkg.Dependency {
			return
		}
		file := File{Path: loader.Relative(path), New: content}
		if old, ok := pkg.Outputs[path]; ok {
			file.Old = append([]byte{}, bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n"))...)
		}
		r.Files = append(r.Files, file)
	}
	for _, source := range pkg.Files {
		if file := models[source]; file != nil {
			content, err := emit.File(load.Header, file)
			if err != nil {
				return fmt.Errorf("generating for %s: %w", source.Path, err)
			}
			addFile(load.OutputPath(source.Path), content)
			r.wrappers = append(r.wrappers, file.Wrappers...)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(orphans)) {
		addFile(path, nil)
	}
	return nil
}
