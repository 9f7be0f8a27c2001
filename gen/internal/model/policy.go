package model

import (
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A Pool is what the word pool adds to a wrapper.
type Pool struct {
	Constructor string
	Builder     string // the private function that both constructors call
	Spread      bool
}

// A Behavior is what the words of its lines decide about one method.
type Behavior struct {
	Policy *Policy // nil if not retried; methods with the same words share one
	// Keys is empty unless a retry line has key=. It then has an entry for the breaker
	// and one for each schedule.
	Keys      []Charge
	Words     Settings // those in force, with those of the schedules, for -explain
	Inspector *ResultFunc
	Until     *ResultFunc
	Fallback  *Fallback
	Hedged    bool
	Pooled    bool // its calls are spread over the members of a pool
	Async     bool
	Durable   *Durable
	// Settles and Reports read a call's result on behalf of rules.
	Settles map[*Rule]*Operand
	Reports map[*Rule]*ResultFunc
}

// Wrapped reports whether calls go through the runtime.
func (m *Method) Wrapped() bool {
	return m.Policy != nil || m.Charges != nil || m.Durable != nil || m.Pooled
}

// HasRequest reports whether some parameter is an *http.Request.
func (m *Method) HasRequest() bool {
	return slices.ContainsFunc(m.Params, func(p Param) bool { return p.Request })
}

// A ResultFunc is a function that a directive names, to be given a method's result.
type ResultFunc struct {
	Func  types.Object
	Takes Takes
}

// Takes says what a ResultFunc takes.
type Takes int

// What a ResultFunc may take.
const (
	NoResult    Takes = iota // only the error
	ExactResult              // exactly the method's only result
	FirstResult              // something that the first result can be passed as
)

// A Fallback is the value of fallback=.
type Fallback struct {
	Func     types.Object
	IsMethod bool // of the wrapped value
}

// Durable describes a method's queued calls.
type Durable struct {
	Name     string   // under which calls are stored
	Args     string   // the type that holds the arguments
	Policy   *Policy  // effective
	Changes  Settings // what generated code has to set on the runtime's queued policy
	Keys     []Charge // as in Behavior
	Words    Settings // as in Behavior
	Fallback *Fallback
	// OwnSchedules says that generated code has to set the policy's schedules too.
	OwnSchedules bool
}

// A Setting is one word of a directive, read.
type Setting struct {
	*directive.Word
	Place  token.Position
	Fields []Field
}

// Cleared reports whether the word takes back an inherited one.
func (s *Setting) Cleared() bool { return s.Value == "off" }

// Settings are in the order of the table of words.
type Settings []*Setting

// Find returns the setting of a word, or nil if there is none or it is cleared.
func (list Settings) Find(key string) *Setting {
	for _, s := range list {
		if s.Key == key && !s.Cleared() {
			return s
		}
	}
	return nil
}

// Fields returns the fields that the words set.
func (list Settings) Fields() (fields []Field) {
	for _, s := range list {
		fields = append(fields, s.Fields...)
	}
	return fields
}

// Apply sets the fields whose values are known on a *retry.Policy or a *freq.Rule.
func (list Settings) Apply(target any) {
	for _, f := range list.Fields() {
		if f.Value != nil {
			reflect.ValueOf(target).Elem().FieldByName(f.Name).Set(reflect.ValueOf(f.Value))
		}
	}
}

// A Policy is a retry.Policy, or one of its schedules, and the words that made it.
type Policy struct {
	// Values leaves out the Go functions and variables that directives name, which
	// exist only in the compiled program.
	Values retry.Policy
	Settings
	Schedules  []*Policy
	Queued     bool
	Inherit    bool   // it is a schedule that takes the count and waits of its queued policy
	Excepted   bool   // it is a schedule whose failures are all in its policy's except=
	BreakerKey string // as written
}

// Retried returns the conditions that have p's own count and waits, and the schedules
// that have others.
func (p *Policy) Retried(key string) (conditions []string, schedules []*Policy) {
	conditions = p.Conditions(key)
	for _, schedule := range p.Schedules {
		switch {
		case schedule.Excepted:
		case schedule.Inherit:
			conditions = append(conditions, schedule.Conditions("when")...)
		default:
			schedules = append(schedules, schedule)
		}
	}
	return conditions, schedules
}

// Conditions returns the items of on=, except= or when=, as written.
func (p *Policy) Conditions(key string) []string {
	var items []string
	if s := p.Find(key); s != nil {
		items, _ = directive.List(s.Value)
	} else if key == "on" {
		items = []string{"standard"}
	}
	return items
}

// A Wait is the range of the pause before one retry.
type Wait struct{ Least, Most time.Duration }

// Waits asks the runtime for the wait before each retry of a throttle with no hint, or
// of another failure. It returns nil if they depend on the clock or on the program.
func (p *Policy) Waits(throttled bool) (waits []Wait) {
	if p.cron() != "" || p.hasCustomBackoff() {
		return nil
	}
	for n := range p.Values.Max {
		least, most := p.Values.Wait(retry.Attempt{Number: n + 1, Throttled: throttled})
		waits = append(waits, Wait{least, most})
	}
	return waits
}

// ThrottlesWaitApart reports whether some, or all, of the conditions match throttles,
// which wait longer than other failures. With backoff= they do not, so both are false.
func (p *Policy) ThrottlesWaitApart(conditions []string) (some, all bool) {
	if p.Values.Backoff != nil || p.Find("backoff") != nil {
		return false, false
	}
	all = true
	for _, c := range conditions {
		always := slices.Contains([]string{"throttled", "429", "529"}, c)
		some = some || always || slices.Contains([]string{"standard", "any", "4xx", "5xx"}, strings.ToLower(c))
		all = all && always
	}
	return some, all
}

// cron returns the quoted expression of a backoff=cron(...), or "".
func (p *Policy) cron() string {
	if s := p.Find("backoff"); s != nil && strings.HasPrefix(s.Value, "cron(") {
		_, spec, _ := directive.Call(s.Value)
		return spec
	}
	return ""
}

func (p *Policy) hasCustomBackoff() bool {
	s := p.Find("backoff")
	return s != nil && s.Fields[0].Value == nil
}

// A Rule is one //freq: line. Methods that share it share the pointer.
type Rule struct {
	freq.Rule
	Settings
	Named     bool   // by name=
	Shared    bool   // it stands on a type or a package
	Key, Cost string // as written, but for blanks
}
