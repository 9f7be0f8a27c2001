package freq

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A Limiter holds allowances by name. Goroutines and wrappers may share one. It
// needs no closing.
type Limiter struct {
	setup   step.Setup
	epoch   time.Time
	process int64 // tells this limiter from the others that share its store

	counted  keyLimit // keys that are counted in memory
	mirrored keyLimit // keys that Redis counts, remembered in case of an outage
	waiters  atomic.Int64
	arrivals atomic.Uint64

	mu       sync.Mutex
	byName   map[string]*allowance
	all      []*allowance // only ever appended to
	watchers []*watcher
}

// A keyLimit bounds a number of keys.
type keyLimit struct {
	used atomic.Int64
	most int64
}

// take reports whether there was room for one more key.
func (b *keyLimit) take() bool {
	if b.used.Add(1) <= b.most {
		return true
	}
	b.used.Add(-1)
	return false
}

// An Option configures a [Limiter].
type Option func(*step.Setup)

// WithMaxKeys sets how many keys may be live in memory; the default is one
// million. Past it a new key is refused with [ErrTooManyKeys], as evicting a live
// window or ban would let calls through. Keys that only Redis counts are part of it
// during an outage alone. What Redis said is remembered of a tenth as many besides.
func WithMaxKeys(n int) Option { return func(s *step.Setup) { s.MaxKeys = int64(n) } }

// WithMaxWaiters sets how many calls may wait at once; the default is 100,000.
// Past it a call is refused with [ErrTooManyWaiters].
func WithMaxWaiters(n int) Option { return func(s *step.Setup) { s.MaxWaiters = int64(n) } }

// New returns a Limiter that counts rules of every mode in memory. A wrong option
// is an error from [Limiter.Gate], and so from a wrapper's constructor.
func New(opts ...Option) *Limiter {
	l := &Limiter{
		setup: step.Setup{MaxKeys: 1_000_000, MaxWaiters: 100_000},
		// An early epoch keeps the time positive under a test's fake clock too.
		epoch:   time.Now().Add(-10 * maxSpan),
		process: 1 + rand.Int64N(1<<52),
		byName:  map[string]*allowance{},
	}
	for _, opt := range opts {
		if opt == nil {
			l.setup.Err = errors.New("freq: an option is nil")
			break
		}
		opt(&l.setup)
	}
	l.counted.most, l.mirrored.most = l.setup.MaxKeys, l.setup.MaxKeys/10+1
	return l
}

// now reads the monotonic clock. Callers hold the lock of the state they use it
// on, so that stored time never goes back.
func (l *Limiter) now() int64 { return int64(time.Since(l.epoch)) }

func (l *Limiter) log() *slog.Logger { return cmp.Or(l.setup.Logger, slog.Default()) }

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
		a := l.byName[rule.Name]
		if a == nil {
			a = newAllowance(l, rule)
			l.byName[rule.Name], l.all = a, append(l.all, a)
		}
		g.rules = append(g.rules, gateRule{a, rule.maxWait(), rule.maxPause(), rule.Follow, rule.Hold})
		g.lockOrder = append(g.lockOrder, i)
		g.hasInflight = g.hasInflight || rule.Inflight > 0
		g.hasQuota = g.hasQuota || rule.Quota
	}
	slices.SortFunc(g.lockOrder, func(i, j int) int { return cmp.Compare(g.rules[i].id, g.rules[j].id) })
	if len(rules) == 1 && !g.rules[0].shared {
		g.lone = g.rules[0].allowance
	}
	return g, nil
}

func (l *Limiter) allowances() []*allowance {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all
}

// reclaim reports whether it has found and freed an idle key that is counted in memory.
func (l *Limiter) reclaim() bool {
	return slices.ContainsFunc(l.allowances(), func(a *allowance) bool { return a.local && a.cells.Reclaim() })
}
