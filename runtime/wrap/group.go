package wrap

import (
	"cmp"
	"sync"

	"github.com/retrygen/retrygen/runtime/freq"
)

// A Group gives one set of options to the many wrappers of an SDK. They share a
// limiter, and the budgets, breakers and before= runs of their package's lines. An
// option has to match in only one of them. Goroutines may share a Group.
type Group struct {
	opts   []Option
	shared shared

	mu sync.Mutex
	// offered has the options, and every name that any wrapper has offered them.
	offered *settings
}

// NewGroup returns a group with these options. Pass [Group.Option] to each
// constructor, and then read [Group.Err].
func NewGroup(opts ...Option) *Group { return &Group{opts: opts, offered: newSettings(opts)} }

// Option makes a wrapper one of the group.
func (g *Group) Option() Option {
	return func(s *settings) {
		s.group, s.inGroup = g, true
		Options(g.opts...)(s)
		s.inGroup = false
	}
}

// Err returns the first error of any constructor in the group, or else that of an
// option which has matched nothing in any wrapper.
func (g *Group) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return cmp.Or(g.offered.err, g.offered.unmatched())
}

// offer passes on the names that one wrapper has. g may be nil.
func (g *Group) offer(s *settings) {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.offered.policies.offer(&s.policies)
		g.offered.queuedPolicies.offer(&s.queuedPolicies)
		g.offered.rules.offer(&s.rules)
	}
}

// fail notes a constructor's error. g may be nil.
func (g *Group) fail(err error) {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.offered.fail(err)
	}
}

// shared is the state that the methods of a wrapper, or the wrappers of a group,
// have in common.
type shared struct {
	values sync.Map
}

// adopt returns the value that came first under key.
func (s *shared) adopt(key, fresh any) any {
	value, _ := s.values.LoadOrStore(key, fresh)
	return value
}

func (s *shared) defaultLimiter() *freq.Limiter {
	type key struct{}
	return s.adopt(key{}, freq.New()).(*freq.Limiter)
}
