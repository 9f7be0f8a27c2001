package main

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBuildConstraints(t *testing.T) {
	here := "dev_" + runtime.GOOS
	m := newModule(t, files{
		here + ".go":   annotated("Dev"),
		"dev_plan9.go": annotated("Dev"),
		"pro.go":       "// A licence.\n\n//go:build pro && (gc || gccgo)\n\n" + annotated("Pro"),
		"old.go":       "// +build pro old\n// +build gc\n\n" + annotated("Old"),
	})
	const skipped = ":1:1: skipped, as build constraints exclude this file; to generate for it, set -tags, GOOS or GOARCH\n"

	assert.Equal(t, outcome{stderr: "dev_plan9.go" + skipped}, m.run("-tags", "pro"))
	assert.Contains(t, m.read("pro.retrygen.go"), "\n//go:build pro && (gc || gccgo)\n")
	assert.Contains(t, m.read("old.retrygen.go"), "\n//go:build (pro || old) && gc\n")
	assert.NotContains(t, m.read(here+".retrygen.go"), "go:build")
	assert.NoFileExists(t, m.path("dev_plan9.retrygen.go"))

	before := m.snapshot()
	assert.Equal(t, outcome{stderr: "dev_plan9.go" + skipped + "old.go" + skipped + "pro.go" + skipped}, m.run())
	assert.Equal(t, before, m.snapshot(), "the output of a skipped file is no orphan")

	t.Setenv("GOFLAGS", "-tags=pro")
	t.Setenv("GOOS", "plan9")
	assert.Equal(t, outcome{stderr: here + ".go" + skipped}, m.run())
	assert.Equal(t, m.read(here+".retrygen.go"), m.read("dev_plan9.retrygen.go"))
}

func TestEveryFileExcluded(t *testing.T) {
	m := newModule(t, files{"pro.go": "//go:build pro\n\n" + annotated("Pro")})
	got := m.run()
	assert.Equal(t, exitOK, got.status)
	assert.Contains(t, got.stderr, "pro.go:1:1: skipped")
}

func TestCgo(t *testing.T) {
	needCgo(t)
	const source = `package app

// typedef int handle;
import "C"

type Handle C.handle

//retry:default
type Device interface{ Open() (Handle, error) }
`
	m := newModule(t, files{"device.go": source})
	m.generate()
	assert.Contains(t, m.read("device.retrygen.go"), "\n//go:build cgo\n")
	m.vet()

	m.write(files{"device.go": strings.Replace(source, "(Handle, error)", "(C.handle, error)", 1)})
	got := m.run()
	assert.Equal(t, exitFailed, got.status)
	assert.Contains(t, got.stderr, "a C type needs a Go type declared for it")
}

// The SDK's import path looks like the name of a file, as some real ones do.
const (
	sdkSource = `package sdk

import "errors"

var ErrBusy = errors.New("busy")

type API interface {
	//retry:on=ErrBusy
	Get() error
}
`
	embedsSDK = "package app\n\nimport \"example.com/sdk.go\"\n\n//retry:max=2\ntype Client interface{ sdk.API }\n"
)

func TestVendorWithoutTheRuntime(t *testing.T) {
	t.Setenv("GOFLAGS", "-trimpath")
	m := module{t, t.TempDir()}
	m.write(files{
		"go.mod":                           "module example.com/app\n\ngo 1.26.0\n\nrequire example.com/sdk.go v1.0.0\n",
		"vendor/modules.txt":               "# example.com/sdk.go v1.0.0\n## explicit; go 1.26.0\nexample.com/sdk.go\n",
		"vendor/example.com/sdk.go/sdk.go": sdkSource,
		"client.go":                        embedsSDK,
	})
	m.generate()
	assert.Contains(t, m.read(clientOutput), "retry.Is(sdk.ErrBusy)")
}

func TestWorkspace(t *testing.T) {
	t.Setenv("GOWORK", "")
	m := module{t, t.TempDir()}
	m.write(files{
		"go.work":    "go 1.26.0\n\nuse (\n\t./app\n\t./sdk\n)\n",
		"app/go.mod": "module example.com/app\n\ngo 1.26.0\n", "app/client.go": embedsSDK,
		"sdk/go.mod": "module example.com/sdk.go\n\ngo 1.26.0\n", "sdk/sdk.go": sdkSource,
	})
	m.in("app").generate(".", "example.com/sdk.go")
	assert.Contains(t, m.read("app/"+clientOutput), "retry.Is(sdk.ErrBusy)")
	assert.Contains(t, m.read("sdk/sdk.retrygen.go"), "retry.Is(ErrBusy)")
}

func TestNestedModule(t *testing.T) {
	m := newModule(t, files{"client.go": clientSource, "nested/go.mod": goMod(t, "example.com/nested"), "nested/client.go": clientSource})
	m.generate("./...")
	assert.NoFileExists(t, m.path("nested/"+clientOutput))
	m.in("nested").generate()
	assert.Contains(t, m.read("nested/"+clientOutput), `"example.com/nested.Client.Get:1s:key=id"`)
}
