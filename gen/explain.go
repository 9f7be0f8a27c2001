package gen

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/retrygen/retrygen/gen/internal/model"
)

// An Interface is the effect of the directives on one wrapped interface or struct.
type Interface struct {
	Package string   `json:"package"` // the import path
	Name    string   `json:"name"`
	Methods []Method `json:"methods"`
}

// A Method is the effective policy of one method.
type Method struct {
	Name    string  `json:"name"`
	Retry   *Policy `json:"retry"` // nil if it is not retried
	Rules   []Rule  `json:"rules"`
	Async   bool    `json:"async"`
	Pooled  bool    `json:"pooled,omitempty"`  // its calls may go to any member of a pool
	Inspect string  `json:"inspect,omitempty"` // the function of inspect=
	// Queued and StoredAs are set for a durable method.
	Queued   *Policy `json:"queued,omitempty"`
	StoredAs string  `json:"storedAs,omitempty"`
}

// A Policy says how calls are retried.
type Policy struct {
	Description string   `json:"description,omitempty"`
	Max         int      `json:"max"`
	On          []string `json:"on"`
	Except      []string `json:"except,omitempty"`
	// Waits has the backoff before each retry, and Total their sum; a server's hint
	// may make them longer. Both are nil for a cron or custom backoff.
	Waits []Wait `json:"waits"`
	Total *Wait  `json:"total"`
	// ThrottleWaits takes the place of Waits after a throttle with no hint, if it differs.
	ThrottleWaits []Wait `json:"throttleWaits,omitempty"`
	// Schedules has the when= lines, each with its conditions as On. The last that
	// matches a failure applies.
	Schedules []*Policy `json:"schedules,omitempty"`
	Sources   []Source  `json:"sources,omitempty"`
}

// A Source is a directive, with those of its words that are in force for a method. A
// value that no source gives is a default.
type Source struct {
	File  string   `json:"file"`
	Line  int      `json:"line"`
	Words []string `json:"words"`
}

// A Wait is the range of one pause. Without jitter, its two ends are equal.
type Wait struct {
	Least time.Duration `json:"leastNanos"`
	Most  time.Duration `json:"mostNanos"`
}

// String returns "1s", or "500ms to 1s".
func (w Wait) String() string {
	if w.Least == w.Most {
		return model.Duration(w.Most)
	}
	return model.Duration(w.Least) + " to " + model.Duration(w.Most)
}

// A Rule is a limit on a method.
type Rule struct {
	Name        string `json:"name"` // for wrap.WithRule
	Description string `json:"description"`
	Source      Source `json:"source"`
}

// Explain returns the interfaces of the packages that have no diagnostic.
func (r *Result) Explain() []Interface {
	interfaces := []Interface{}
	for _, w := range r.wrappers {
		iface := Interface{Package: w.Original.Pkg().Path(), Name: w.Original.Name(), Methods: []Method{}}
		for _, m := range w.Methods {
			iface.Methods = append(iface.Methods, explainMethod(m))
		}
		interfaces = append(interfaces, iface)
	}
	return interfaces
}

func explainMethod(m *model.Method) Method {
	method := Method{Name: m.Name, Async: m.Async, Pooled: m.Pooled, Rules: []Rule{}}
	explain := func(subject string, p *model.Policy, words model.Settings) *Policy {
		policy := explainPolicy(p, "on")
		policy.Description, policy.Sources = strings.Join(m.DescribePolicy(subject, p), " "), sources(words)
		return policy
	}
	if m.Policy != nil {
		method.Retry = explain("A call", m.Policy, m.Words)
	}
	if m.Inspector != nil {
		method.Inspect = m.Inspector.Func.Name()
	}
	if d := m.Durable; d != nil {
		method.Queued, method.StoredAs = explain("A queued call", d.Policy, d.Words), d.Name
	}
	for _, charge := range m.Charges {
		rule := charge.Rule
		method.Rules = append(method.Rules, Rule{rule.Name, m.DescribeRule(rule), sources(rule.Settings)[0]})
	}
	return method
}

// explainPolicy explains a policy or a schedule, whose conditions the word key gives.
func explainPolicy(p *model.Policy, key string) *Policy {
	on, schedules := p.Retried(key)
	policy := &Policy{Max: p.Values.Max, On: on, Except: p.Conditions("except")}
	for _, schedule := range schedules {
		policy.Schedules = append(policy.Schedules, explainPolicy(schedule, "when"))
	}
	some, only := p.ThrottlesWaitApart(policy.On)
	waits := p.Waits(only)
	if len(waits) != policy.Max {
		return policy
	}
	policy.Waits, policy.Total = []Wait{}, new(Wait)
	add := func(sum *time.Duration, d time.Duration) { *sum += min(d, math.MaxInt64-*sum) }
	for _, wait := range waits {
		policy.Waits = append(policy.Waits, Wait(wait))
		add(&policy.Total.Least, wait.Least)
		add(&policy.Total.Most, wait.Most)
	}
	if some && !only {
		for _, wait := range p.Waits(true) {
			policy.ThrottleWaits = append(policy.ThrottleWaits, Wait(wait))
		}
	}
	return policy
}

// sources groups words by their line, in the order of the source.
func sources(words model.Settings) (list []Source) {
	byPlace := func(a, b *model.Setting) int {
		return cmp.Or(cmp.Compare(a.Place.Filename, b.Place.Filename), a.Place.Offset-b.Place.Offset)
	}
	for _, word := range slices.SortedFunc(slices.Values(words), byPlace) {
		file := filepath.ToSlash(word.Place.Filename)
		if last := len(list) - 1; last < 0 || list[last].File != file || list[last].Line != word.Place.Line {
			list = append(list, Source{File: file, Line: word.Place.Line})
		}
		last := &list[len(list)-1]
		last.Words = append(last.Words, word.String())
	}
	return list
}
