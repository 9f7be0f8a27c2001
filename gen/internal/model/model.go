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

// A Wrapper is what one interface gives.
type Wrapper struct {
	Interface         *types.TypeName
	TypeParams        []*types.TypeParam
	Name, Constructor string
	Queue             *Queue // nil unless a method is durable
	Pool              *Pool  // nil without the word pool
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
	Name   string // "" if it has none, or is blank
	Type   types.Type
	Stream bool // it may hold something that an attempt uses up
}

// A Charge is what one method's calls ask of a rule.
type Charge struct {
	Rule *Rule
	Key  []Operand
	Cost *Operand // nil for 1
}

// An Operand is a key's or a cost's value.
type Operand struct {
	Form   Form
	Number int          // for Constant
	Func   types.Object // for FromContext
	Param  int          // for the other forms, with Path
	Path   string       // such as ".User.ID"
	Deref  bool         // Path ends in a pointer
	Guards []string     // paths that must not be nil, outermost first
}

// A Form says how an operand becomes a string or a number.
type Form int

// The forms.
const (
	AsIs Form = iota
	Constant
	FromContext
	Length
	NamedString
	Int
	Int64
	Signed
	Unsigned
	Bool
	NamedBool
)
