package model

import (
	"go/types"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A Pool is what the word pool adds to a wrapper.
type Pool struct {
	Constructor string
	Spread      bool
}

// A Behavior is what the retry lines decide about one method.
type Behavior struct {
	Policy    *Policy // nil if not retried; methods with the same words share one
	Inspector *Inspector
	Async     bool
	Durable   *Durable
}

// Wrapped reports whether calls go through the runtime.
func (m *Method) Wrapped() bool { return m.Policy != nil || m.Charges != nil || m.Durable != nil }

// A Policy is a retry.Policy together with how to spell it.
type Policy struct {
	// Values lacks what only the compiled program has: Go values that directives name.
	Values     retry.Policy
	Words      []string // the words that directives set, in a fixed order
	Backoff    Backoff
	On, Except []Condition
}

// A Backoff is the value of backoff=. The zero Backoff is the default.
type Backoff struct {
	Func    string // of package retry, if one makes it
	Waits   []time.Duration
	Factor  float64
	Cron    string
	Value   types.Object
	Address bool // Value's method needs a pointer
}

// A Condition is one item of on= or except=.
type Condition struct {
	Text    string
	Name    string // of the constant or function in package retry
	Number  int
	Object  types.Object
	Pointer bool // to the type that Object names
}

// An Inspector is the value of inspect=.
type Inspector struct {
	Func types.Object
	Form InspectForm
}

// An InspectForm says what an inspector takes.
type InspectForm int

// The forms.
const (
	InspectError   InspectForm = iota // the error alone
	InspectResult                     // exactly the method's only result, and the error
	InspectAdapted                    // something that the first result can be passed as
)

// Durable describes a method's queued calls.
type Durable struct {
	Name   string  // under which calls are stored
	Args   string  // the type that holds the arguments
	Policy *Policy // effective; its Words are those that the queued default lacks
}

// A Rule is one //freq: line. Methods that share it share the pointer.
type Rule struct {
	freq.Rule
	Named     bool   // by name=
	Shared    bool   // it stands on an interface
	Key, Cost string // as written
	// OutageLimit and OutagePeriod are the arguments of outage=local(...).
	OutageLimit  int
	OutagePeriod time.Duration
}
