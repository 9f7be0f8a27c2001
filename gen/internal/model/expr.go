package model

import "go/types"

// An Expr is a value as generated code spells it. It is nil, a bool, an int, a
// float64, a string, a time.Duration, a types.Object that a directive names, or one
// of the types in this file.
type Expr any

// A Name belongs to a package of the runtime, or with no Path is predeclared.
type Name struct{ Path, Name string }

// A Call calls a function or converts to a type.
type Call struct {
	Func Expr
	Args []Expr
}

// An Instance is a generic function with its type argument.
type Instance struct {
	Func    Name
	Type    types.Object
	Pointer bool // to Type
}

// An Address is the address of a variable.
type Address struct{ Of types.Object }

// Conditions is a []retry.Condition.
type Conditions []Expr

// A BeforeMethod is the Run of a retry.Before that calls the wrapped value's method
// of this name.
type BeforeMethod string

// A State is a pointer to a budget, a breaker or a before= hook. The methods that
// inherit it from one line have the same State, and share it.
type State struct {
	Type   string // in package retry
	Fields []Field
	// GroupID is set for a package's line, whose State the wrappers of a group share.
	GroupID string
}

// A Field is one field of a struct of the runtime.
type Field struct {
	Name string
	Code Expr
	// Value is nil if only the compiled program has it.
	Value any
}
