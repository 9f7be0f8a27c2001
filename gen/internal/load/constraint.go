package load

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/types"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
)

// Constraint returns the expression of the //go:build line that the file's
// output needs, or "".
func (f *File) Constraint() string {
	var current, legacy []constraint.Expr
	for _, group := range f.Syntax.Comments {
		for _, comment := range group.List {
			if comment.Pos() > f.Syntax.Package {
				break
			}
			switch expr, err := constraint.Parse(comment.Text); {
			case err != nil:
			case constraint.IsGoBuild(comment.Text):
				current = append(current, expr)
			case group != f.Syntax.Doc:
				legacy = append(legacy, expr)
			}
		}
	}
	if current == nil {
		current = legacy
	}
	if slices.Contains(f.imports(), "C") {
		current = append(current, &constraint.TagExpr{Tag: "cgo"})
	}
	if current == nil {
		return ""
	}
	all := current[0]
	for _, expr := range current[1:] {
		all = &constraint.AndExpr{X: all, Y: expr}
	}
	return all.String()
}

// platform returns the part of the file's name that limits it to a system or an
// architecture, such as "_linux_arm", or "".
func (f *File) platform() string {
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	limits := func(suffix string) bool {
		matches, _ := nowhere.MatchFile("", "x"+suffix+".go")
		return !matches
	}
	stem, _, _ := strings.Cut(filepath.Base(f.Path), ".")
	suffix := ""
	for _, part := range slices.Backward(strings.Split(strings.TrimSuffix(stem, "_test"), "_")[1:]) {
		if !limits("_" + part) {
			break
		}
		suffix = "_" + part + suffix
	}
	return suffix
}

// InEveryBuild reports whether a method of one of the unit's own structs is there in
// every build that includes the file home. One that an excluded file declares too is
// taken to have a version for each.
func (u *Unit) InEveryBuild(method *types.Func, home *File) bool {
	declaration := u.methods[method.Pos()]
	f := declaration.file
	if f == nil || f == home ||
		slices.Contains([]string{"", home.Constraint()}, f.Constraint()) && slices.Contains([]string{"", home.platform()}, f.platform()) {
		return true
	}
	name := directive.Receiver(declaration.syntax) + "." + method.Name()
	return slices.ContainsFunc(u.neighbours, func(other *File) bool {
		return other.Excluded() && slices.ContainsFunc(other.declared(), func(id *ast.Ident) bool { return id.Name == name })
	})
}
