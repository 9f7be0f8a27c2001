// Package model is what the directives of a file come to, once checked. Code and
// explanations are made from it with no further checks.
package model

import "go/types"

// Import paths of the runtime.
const (
	runtimePath = "github.com/retrygen/retrygen/runtime/"

	RetryPath   = runtimePath + "retry"
	CronPath    = runtimePath + "retry/cron"
	FreqPath    = runtimePath + "freq"
	WrapPath    = runtimePath + "wrap"
	DurablePath = runtimePath + "durable"
)

// A File is the content of one generated file.
type File struct {
	Package    *types.Package
	Constraint string            // of a //go:build line, or ""
	Declared   func(string) bool // whether any build has a package-level name, or a "Type.Method"
	Wrappers   []*Wrapper
}

// A Wrapper is what one interface or struct gives.
type Wrapper struct {
	Original          *types.TypeName // the type that is wrapped
	Pointer           bool            // it is a struct, which is wrapped through a pointer
	Stem              string          // what the names of the pool, the queue and their types start with
	TypeParams        []*types.TypeParam
	Name, Constructor string
	Queue             *Queue // nil unless a method is durable
	Pool              *Pool  // nil without the word pool
	ForwardsIdle      bool   // it is an http.RoundTripper that needs a CloseIdleConnections
	Methods           []*Method
}

// A Queue holds the names that durable methods add.
type Queue struct{ Name, Constructor, Callbacks string }

// A Method is one method of a wrapper.
type Method struct {
	Name         string
	Doc          string // the author's prose, if the method is of this package
	Params       []Param
	Variadic     bool
	Results      []*types.Var // without the final error
	ReturnsError bool
	// Context and Request index the parameter that gives the call its context.
	// At least one is -1.
	Context, Request int

	Behavior
	Charges   []Charge // keyed rules first, as the likeliest to refuse
	Streaming bool     // a timeout would cut the result off
	// ResultStruct names the type that packs several results, if there is one.
	ResultStruct string
}

// HasContext reports whether a call brings a context.
func (m *Method) HasContext() bool { return m.Context >= 0 || m.Request >= 0 }

// AsyncName is the name of the method that async adds.
func (m *Method) AsyncName() string { return m.Name + "Async" }

// A Param is a parameter. A variadic one has a slice type.
type Param struct {
	Name    string // "" if it has none, or is blank
	Label   string // Name, or else one that suits the documentation
	Type    types.Type
	Request bool // it is an *http.Request
	Stream  bool // it may hold something that an attempt uses up
}
