package main

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWrongUsage(t *testing.T) {
	m := newModule(t, files{"client.go": clientSource})
	for args, want := range map[string]string{
		"-nope":                 "flag provided but not defined",
		"-check -explain":       "either -check or -explain",
		"-explain -format=yaml": `unknown format "yaml"`,
		"-format=json":          "-format needs -explain",
		". -check":              "flags come before packages",
	} {
		got := m.run(strings.Fields(args)...)
		assert.Equal(t, exitUsage, got.status, args)
		assert.Contains(t, got.stderr, want, args)
		assert.Contains(t, got.stderr, "usage: retrygen", args)
	}
	assert.NoFileExists(t, m.path(clientOutput))
}

func TestHelpAndVersion(t *testing.T) {
	m := newModule(t, files{"client.go": clientSource})
	help := m.run("-h")
	assert.Equal(t, exitOK, help.status)
	assert.Contains(t, help.stderr, "-explain")

	version := m.run("-version")
	assert.Equal(t, exitOK, version.status)
	assert.Regexp(t, `^retrygen \S+ `, version.stdout)
	assert.Contains(t, version.stdout, runtime.Version())
	assert.NoFileExists(t, m.path(clientOutput))
}

func TestPatternsThatNameNoPackage(t *testing.T) {
	m := newModule(t, files{"client.go": clientSource, "empty/README": ""})
	for pattern, want := range map[string]string{
		"./absent":    "directory not found",
		"./empty":     "no Go files",
		"./empty/...": "no packages match ./empty/...",
		"client.go":   "not files",
	} {
		got := m.run(pattern)
		assert.Equal(t, exitFailed, got.status, pattern)
		assert.Contains(t, got.stderr, want, pattern)
	}

	outside := module{t, t.TempDir()}
	outside.write(files{"client.go": clientSource})
	got := outside.run()
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.stderr, "go.mod")
}

func TestPackageWithAnErrorIsLeftAlone(t *testing.T) {
	m := newModule(t, files{"good/client.go": clientSource, "bad/client.go": clientSource, "bad/gone.go": annotated("Gone")})
	m.generate("./bad")
	m.write(files{
		"bad/client.go": strings.Replace(clientSource, "max=3", "max=3 cap=x", 1),
		"bad/gone.go":   "package app\n",
		"bad/new.go":    annotated("New"),
	})
	before := m.in("bad").snapshot()

	want := filepath.FromSlash("bad/client.go") + `:5:15: cap: want a duration such as 500ms, 2s, 1h30m or 7d, got "x"; nor is it a Go constant, as x is undefined in package app` + "\n"
	assert.Equal(t, outcome{status: exitFailed, stderr: want}, m.run("./..."))
	assert.Equal(t, before, m.in("bad").snapshot())
	assert.FileExists(t, m.path("good/"+clientOutput))
}

func TestMissingImportIsNamed(t *testing.T) {
	m := newModule(t, files{"client.go": "package app\nimport \"nowhere\"\n//retry:default\ntype C interface{ Get() (nowhere.T, error) }\n"})
	got := m.run()
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.stderr, "client.go:2:8: could not import nowhere")
}

// annotated is a file that declares one interface.
func annotated(name string) string {
	return "package app\n\n//retry:default\ntype " + name + " interface{ Get() error }\n"
}
