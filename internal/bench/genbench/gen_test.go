// Package genbench times the retrygen command beside moq, which also loads a
// package with go/packages and writes one type for an interface.
package genbench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func run(b *testing.B, dir, program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", out)
}

func buildTools(b *testing.B) (dir string) {
	dir = b.TempDir()
	run(b, ".", "go", "build", "-o", dir, "github.com/retrygen/retrygen/cmd/retrygen", "github.com/matryer/moq")
	return dir
}

func source(pkg string, methods, edit int) []byte {
	var text strings.Builder
	fmt.Fprintf(&text, `package %s

import (
	"context"
	"net/url"
)

const Edit = %d

type Item struct {
	ID   string
	Link *url.URL
}

//retry:max=3 on=io,5xx backoff=geometric(100ms,2)
//freq:name=app limit=100/1s
type Client interface {
`, pkg, edit)
	for i := range methods {
		if i%5 == 0 {
			text.WriteString("\t//retry:max=5 timeout=2s\n\t//freq:limit=10/1s key=id\n")
		}
		fmt.Fprintf(&text, "\tCall%d(ctx context.Context, id string, page int) (*Item, error)\n", i)
	}
	return []byte(text.String() + "}\n")
}

// A project is a module of packages that each declare one interface.
type project struct {
	dir      string
	packages []string
	methods  int
}

func newProject(b *testing.B, packages, methods int) project {
	p := project{dir: b.TempDir(), methods: methods}
	root, err := filepath.Abs("../../..")
	require.NoError(b, err)
	for i := range packages {
		p.packages = append(p.packages, fmt.Sprintf("sdk%d", i))
		require.NoError(b, os.Mkdir(filepath.Join(p.dir, p.packages[i]), 0o755))
	}
	p.edit(b, 0)
	const module = "github.com/retrygen/retrygen"
	run(b, p.dir, "go", "mod", "init", "example.com/sdk")
	run(b, p.dir, "go", "mod", "edit", "-replace", module+"="+root, "-require", module+"@v0.0.0-00010101000000-000000000000")
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	require.NoError(b, err)
	require.NoError(b, os.WriteFile(filepath.Join(p.dir, "go.sum"), sums, 0o644))
	return p
}

func (p project) edit(b *testing.B, n int) {
	for _, pkg := range p.packages {
		require.NoError(b, os.WriteFile(filepath.Join(p.dir, pkg, "client.go"), source(pkg, p.methods, n), 0o644))
	}
}

func (p project) requireOutput(b *testing.B, file string) {
	for _, pkg := range p.packages {
		out, err := os.ReadFile(filepath.Join(p.dir, pkg, file))
		require.NoError(b, err)
		require.Contains(b, string(out), fmt.Sprintf(") Call%d(", p.methods-1))
	}
}

// BenchmarkGenerate runs each tool over its own earlier output. "edited" changes the
// source first, as a user would have; "same" leaves the go command's cache warm.
func BenchmarkGenerate(b *testing.B) {
	bin := buildTools(b)
	retrygen := func(b *testing.B, p project) { run(b, p.dir, filepath.Join(bin, "retrygen"), "./...") }
	// go generate starts each tool in the package's directory.
	inPackage := func(b *testing.B, p project) {
		for _, pkg := range p.packages {
			run(b, filepath.Join(p.dir, pkg), filepath.Join(bin, "retrygen"))
		}
	}
	moq := func(b *testing.B, p project) {
		for _, pkg := range p.packages {
			run(b, filepath.Join(p.dir, pkg), filepath.Join(bin, "moq"), "-rm", "-out", "client.moq.go", ".", "Client")
		}
	}

	for _, size := range []struct{ packages, methods int }{{1, 3}, {1, 500}, {1, 5000}, {30, 10}} {
		for _, state := range []string{"edited", "same"} {
			for _, tool := range []struct {
				name, output string
				generate     func(*testing.B, project)
			}{{"retrygen", "retrygen", retrygen}, {"retrygen-in-package", "retrygen", inPackage}, {"moq", "moq", moq}} {
				b.Run(fmt.Sprintf("packages=%d/methods=%d/%s/impl=%s", size.packages, size.methods, state, tool.name), func(b *testing.B) {
					p := newProject(b, size.packages, size.methods)
					tool.generate(b, p)
					for edit := 1; b.Loop(); edit++ {
						if state == "edited" {
							p.edit(b, edit)
						}
						tool.generate(b, p)
					}
					p.requireOutput(b, "client."+tool.output+".go")
				})
			}
		}
		b.Run(fmt.Sprintf("packages=%d/methods=%d/check/impl=retrygen", size.packages, size.methods), func(b *testing.B) {
			p := newProject(b, size.packages, size.methods)
			retrygen(b, p)
			for b.Loop() {
				run(b, p.dir, filepath.Join(bin, "retrygen"), "-check", "./...")
			}
		})
	}
}
