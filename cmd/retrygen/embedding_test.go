package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	baseTypes = `
type API interface {
	//freq:name=from-api limit=7/1s key=account
	Get(account string) error
}

type hidden interface {
	//freq:name=from-hidden limit=7/1s
	Put() error
}

type Defined hidden

type Store struct{}

//freq:name=from-store limit=7/1s key=path
func (*Store) Load(path string) error { return nil }
`
	embedsBase = `package app

import "example.com/app/base"

//retry:max=2
type Client interface {
	base.API
	base.Defined
}

//retry:max=2
type Store = base.Store
`
)

// The types of base come from export data, whose positions these files all spoil.
func TestEmbeddedDirectivesSurviveOddPositions(t *testing.T) {
	for name, preamble := range map[string]string{
		"cgo":               "import \"C\"\n",
		"line comment":      "//line grammar.y:900\n",
		"line of neighbour": "//line other.go:1\n",
		"70,000 lines":      strings.Repeat("\n", 70_000),
	} {
		t.Run(name, func(t *testing.T) {
			if name == "cgo" {
				needCgo(t)
			}
			m := newModule(t, files{"client.go": embedsBase, "base/other.go": "package base\n", "base/base.go": "package base\n" + preamble + baseTypes})
			m.generate()
			for _, want := range []string{`"from-api"`, `"from-hidden"`, `"from-store"`, "freq.Key(account)", "freq.Key(path)"} {
				assert.Contains(t, m.read(clientOutput), want)
			}
		})
	}
}

func needCgo(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("needs a C compiler")
	}
	t.Setenv("CGO_ENABLED", "1")
}

func TestOverlay(t *testing.T) {
	m := newModule(t, files{
		"client.go":    "package app\n",
		"gone.go":      annotated("Gone"),
		"base/base.go": "package base\n",

		"_over lay/client.txt": embedsBase,
		"_over lay/added.txt":  annotated("Added"),
		"_over lay/base.txt":   "package base\n" + baseTypes,
	})
	overlay, err := json.Marshal(map[string]files{"Replace": {
		"client.go":            "_over lay/client.txt",
		"added.go":             m.path("_over lay/added.txt"),
		m.path("base/base.go"): "_over lay/base.txt",
		"gone.go":              "",
	}})
	require.NoError(t, err)
	m.write(files{"_over lay/overlay.json": string(overlay)})
	t.Setenv("GOFLAGS", "-trimpath=false '-overlay=_over lay/overlay.json'")

	m.generate()
	assert.Contains(t, m.read(clientOutput), `"from-api"`)
	assert.Contains(t, m.read("added.retrygen.go"), "AddedWrapper")
	assert.NoFileExists(t, m.path("gone.retrygen.go"))
	m.vet()
}

func TestPackagesDriverIsNotAsked(t *testing.T) {
	m := newModule(t, files{"client.go": embedsBase, "base/base.go": "package base\n" + baseTypes})
	bin := t.TempDir()
	driver := filepath.Join(bin, "gopackagesdriver")
	require.NoError(t, os.WriteFile(driver, []byte("#!/bin/sh\nexit 1\n"), 0o700))
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	m.generate()
	t.Setenv("GOPACKAGESDRIVER", driver)
	m.generate("-check")
	assert.Contains(t, m.read(clientOutput), `"from-api"`)
}

func TestPackageLinesAndBuildConstraints(t *testing.T) {
	const (
		lines   = "//retry:for=*Service.* max=2\npackage app\n"
		service = "package app\n\ntype ProService interface{ Get() error }\n"
		pro     = "//go:build pro\n\n"
		skipped = ":1:1: skipped, as build constraints exclude this file; to generate for it, set -tags, GOOS or GOARCH\n"
	)
	for excluded, sources := range map[string]files{
		"service.go": {"doc.go": lines, "service.go": pro + service},
		"doc.go":     {"doc.go": pro + lines, "service.go": service},
	} {
		t.Run(excluded, func(t *testing.T) {
			m := newModule(t, sources)
			m.generate("-tags=pro")
			before := m.snapshot()
			assert.Contains(t, before["service.retrygen.go"], "NewProServiceWrapper")
			assert.Equal(t, outcome{stderr: excluded + skipped}, m.run())
			assert.Equal(t, before, m.snapshot())
		})
	}
}

func TestOutputGoesWhenNoLineCoversItsTypes(t *testing.T) {
	m := newModule(t, files{
		"doc.go": "//retry:for=A.*,B.* max=2\npackage app\n",
		"a.go":   "package app\n\ntype A interface{ Get() error }\n",
		"b.go":   "package app\n\ntype B interface{ Get() error }\n",
	})
	m.generate()
	assert.FileExists(t, m.path("b.retrygen.go"))
	m.write(files{"doc.go": "//retry:for=A.* max=2\npackage app\n"})
	m.generate()
	assert.FileExists(t, m.path("a.retrygen.go"))
	assert.NoFileExists(t, m.path("b.retrygen.go"))
	assert.NoFileExists(t, m.path("doc.retrygen.go"))
}

// A method that only some builds have would stop the others from compiling.
func TestStructMethodsOfSomeBuilds(t *testing.T) {
	const (
		store = "package app\n\n//retry:max=2\ntype Store struct{}\n\nfunc (Store) Get() error { return nil }\n"
		sync  = "package app\n\nfunc (Store) Sync() error { return nil }\n"
		fd    = "\nfunc (Store) Fd() uintptr { return 0 }\n"
	)
	t.Setenv("GOOS", "linux")
	m := newModule(t, files{"store.go": store, "sync_linux.go": sync + fd, "sync_other.go": "//go:build !linux\n\n" + sync})
	m.generate()
	assert.Contains(t, m.read("store.retrygen.go"), ") Sync(")
	assert.NotContains(t, m.read("store.retrygen.go"), ") Fd(")

	m.write(files{"pro.go": "//go:build !free\n\npackage app\n\nfunc (Store) Pro() error { return nil }\n"})
	got := m.run()
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.stderr, "pro.go:5:14: method Pro: only some builds of Store have it; to leave it out of the wrapper, write //retry:for=Pro off above the type")
}

func TestLinesOnAnEmbeddedInterfaceWithNoMethods(t *testing.T) {
	m := newModule(t, files{
		"base/base.go": "package base\n\n//retry:max=3\ntype Retried interface{}\n",
		"client.go":    "package app\n\nimport \"example.com/app/base\"\n\n//retry:cap=1s\ntype Client interface {\n\tbase.Retried\n\tGet() error\n}\n",
	})
	got := m.run()
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.stderr, "base.go:3:1: this line governs no method")
}
