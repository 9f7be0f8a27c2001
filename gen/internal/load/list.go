package load

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A listing is the go command's account of one package.
type listing struct {
	Dir, ImportPath, Export                                      string
	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles, IgnoredGoFiles []string
	InvalidGoFiles, Imports                                      []string
	Module                                                       *struct{ Main bool }
	Error                                                        *struct{ Err string }
}

// goList runs go list. Unlike go/packages it is one process, it compiles only when
// told to, and no gopackagesdriver on the PATH can take its place.
func (l *Loader) goList(patterns []string, flags ...string) (listings []*listing, _ error) {
	out, err := goCommand(l.ctx, l.dir, slices.Concat([]string{"list", "-e"}, flags, l.flags, []string{"--"}, patterns)...)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		found := new(listing)
		if err := decoder.Decode(found); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		listings = append(listings, found)
	}
	return listings, nil
}

// list resolves patterns to files and no further, so that neither these packages
// nor their old output need compile.
func (l *Loader) list(patterns []string) ([]*listing, error) {
	listings, err := l.goList(patterns, "-find", "-json=Dir,ImportPath,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,InvalidGoFiles,Module,Error")
	if err != nil {
		return nil, err
	}
	for _, found := range listings {
		if found.ImportPath == "command-line-arguments" {
			return nil, errors.New("name packages, such as . or ./..., not files")
		}
		if found.Error != nil && len(found.roles()) == 0 {
			return nil, errors.New(found.Error.Err)
		}
	}
	if listings == nil {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	return listings, nil
}

// roles gives the role of each file, by its path.
func (l *listing) roles() map[string]role {
	roles := map[string]role{}
	assign := func(r role, names []string) {
		for _, name := range names {
			roles[filepath.Join(l.Dir, name)] = r
		}
	}
	assign(built, l.InvalidGoFiles) // first, as it overlaps the others
	assign(built, l.GoFiles)
	assign(built, l.CgoFiles)
	assign(internalTest, l.TestGoFiles)
	assign(externalTest, l.XTestGoFiles)
	assign(excluded, l.IgnoredGoFiles)
	return roles
}

// Outdated explains that the go command is newer than the Go that built this
// program, which may then be unable to read its packages. It returns "" if not.
func Outdated(ctx context.Context, dir, builtWith string) string {
	out, err := goCommand(ctx, dir, "env", "GOVERSION")
	if err != nil {
		return ""
	}
	lang := func(v string) string {
		v, _, _ = strings.Cut(strings.TrimSpace(v), " ")
		return version.Lang(v)
	}
	ours, theirs := lang(builtWith), lang(string(out))
	if ours == "" || version.Compare(ours, theirs) >= 0 {
		return ""
	}
	return fmt.Sprintf(`this retrygen was built with %s, which is older than the go command (%s); `+
		`rebuild it with "go install", or run it as "go tool retrygen"`, ours, theirs)
}

func goCommand(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("go %s: %w: %s", args[0], err, bytes.TrimSpace(failed.Stderr))
	}
	return out, err
}
