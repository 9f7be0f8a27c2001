package freq

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A Limiter holds allowances by name. Goroutines and wrappers may share one. It
// needs no closing.
type Limiter struct {
	setup step.Setup
	epoch time.Time

	keys    atomic.Int64
	waiters atomic.Int64
	tickets atomic.Uint64

	mu     sync.Mutex
	byName map[string]*allowance
	all    []*allowance // fallbacks too; only ever appended to
}

// An Option configures a [Limiter].
type Option func(*step.Setup)

// WithMaxKeys sets how many keys may be live in memory; the default is one
// million. Past it a new key is refused with [ErrTooManyKeys], as evicting a live
// window or ban would let calls through.
func WithMaxKeys(n int) Option { return func(s *step.Setup) { s.MaxKeys = int64(n) } }

// WithMaxWaiters sets how many calls may wait at once; the default is 100,000.
// Past it a call is refused with [ErrTooManyWaiters].
func WithMaxWaiters(n int) Option { return func(s *step.Setup) { s.MaxWaiters = int64(n) } }

// New returns a Limiter that counts rules of every mode in memory. A wrong option
// is an error from [Limiter.Gate], and so from a wrapper's constructor.
func New(opts ...Option) *Limiter {
	// An early epoch keeps the time positive under a test's fake clock too.
	epoch := time.Now().Add(-10 * maxSpan)
	l := &Limiter{setup: step.Setup{MaxKeys: 1_000_000, MaxWaiters: 100_000}, epoch: epoch, byName: map[string]*allowance{}}
	for _, opt := range opts {
		if opt == nil {
			l.setup.Err = errors.New("freq: an option is nil")
			break
		}
		opt(&l.setup)
	}
	return l
}

// now reads the monotonic clock. Callers hold the lock of the state they use it
// on, so that stored time never goes back.
func (l *Limiter) now() int64 { return int64(time.Since(l.epoch)) }

// Gate returns a gate that a call passes only if every rule lets it.
// Redis is asked in the rules' order, so list first those most likely to refuse.
func (l *Limiter) Gate(rules ...Rule) (*Gate, error) {
	if l.setup.Err != nil {
		return nil, l.setup.Err
	}
	if l.setup.MaxKeys <= 0 || l.setup.MaxWaiters <= 0 {
		return nil, errors.New("freq: want a limiter from freq.New, with a positive WithMaxKeys and WithMaxWaiters")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, rule := range rules {
		if err := rule.Validate(); err != nil {
			return nil, fmt.Errorf("rule %q: %w", rule.Name, err)
		}
		if slices.ContainsFunc(rules[:i], func(r Rule) bool { return r.Name == rule.Name }) {
			return nil, fmt.Errorf("freq: rule %q is listed twice, and would charge a call twice", rule.Name)
		}
		if a := l.byName[rule.Name]; a != nil && !a.rule.AllowsSame(&rule) {
			return nil, fmt.Errorf("freq: the limiter has a rule %q that allows something else; make the two alike, or rename one", rule.Name)
		}
	}

	g := &Gate{limiter: l}
	for i, rule := range rules {
		if l.byName[rule.Name] == nil {
			l.byName[rule.Name] = l.newAllowance(rule)
		}
		g.rules = append(g.rules, gateRule{l.byName[rule.Name], rule.maxWait(), rule.maxPause()})
		g.lockOrder = append(g.lockOrder, i)
		g.holds = g.holds || rule.Inflight > 0
		g.asksStore = g.asksStore || g.rules[i].shared
	}
	slices.SortFunc(g.lockOrder, func(i, j int) int { return cmp.Compare(g.rules[i].id, g.rules[j].id) })
	if len(rules) == 1 && !g.rules[0].shared {
		g.lone = g.rules[0].allowance
	}
	return g, nil
}

// An allowance is the state behind one rule name.
type allowance struct {
	table
	id         int
	rule       Rule
	arithmetic step.Rule
	local      bool       // counted in the table; otherwise that holds only waiters and pauses
	shared     bool       // counted in the store
	fallback   *allowance // counts while the store cannot
}

func (l *Limiter) newAllowance(rule Rule) *allowance {
	a := &allowance{id: len(l.all), rule: rule, arithmetic: rule.arithmetic()}
	a.shared = l.setup.Store != nil && rule.Mode != Standalone
	a.local = !a.shared || rule.Mode == Hybrid
	a.limiter, a.sweepEvery = l, max(time.Second, rule.Period/4, rule.Ban/4)
	l.all = append(l.all, a)
	if local, ok := rule.fallback(); ok && a.shared {
		a.fallback = l.newAllowance(local)
	}
	return a
}

// reclaim frees at least one idle key, if there is any.
func (l *Limiter) reclaim() bool {
	l.mu.Lock()
	all := l.all
	l.mu.Unlock()
	return slices.ContainsFunc(all, func(a *allowance) bool { return a.sweepSome() })
}
