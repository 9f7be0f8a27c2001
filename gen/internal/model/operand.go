package model

import "go/types"

// A Charge is what one method's calls ask of a rule, or the key that they give to a
// breaker or a schedule.
type Charge struct {
	Rule *Rule // nil for a breaker or a schedule
	Key  []Operand
	Cost *Operand // nil for 1
}

// An Operand is the value of a key or a cost.
type Operand struct {
	Form   Form
	Number int // for Constant
	Source Source
	Guards []Source // what must not be nil, in the order of evaluation
}

// A Source is a Go expression whose names are not yet spelled, as generated code may
// have to rename a parameter or an import.
type Source []Token

// A Token is a piece of an expression.
type Token struct {
	Text   string       // as the directive has it
	Object types.Object // what Text names, unless that is a field, a method or a parameter
	// Param counts from 1 if Text names a parameter. In settle=, 1 is the result.
	Param int
}

// String returns the expression as the directive has it.
func (e Source) String() (text string) {
	for _, token := range e {
		text += token.Text
	}
	return text
}

// A Form says how an operand becomes a string or a number.
type Form int

// The forms.
const (
	AsIs Form = iota
	Constant
	FromContext // Source is a function of the call's context
	NamedString
	Int
	Int64
	Signed
	Unsigned
	Bool
	NamedBool
)
