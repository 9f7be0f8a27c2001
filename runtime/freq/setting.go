package freq

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A Rate is Limit permits in each Period. That of an Inflight rule has no Period.
type Rate struct {
	Limit  int
	Period time.Duration
}

// Rules returns the limiter's rules, in the order in which it met them.
func (l *Limiter) Rules() []Rule {
	var rules []Rule
	for _, a := range l.allowances() {
		rules = append(rules, a.rule)
	}
	return rules
}

func (l *Limiter) named(name string) (*allowance, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.byName[name]; a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("freq: the limiter has no rule %q; it learns of one when a wrapper or gate is built", name)
}

// SetRate gives the named rule another rate, until the zero Rate takes that back. With
// the values of a key, as for [Key], it concerns that key alone, and outranks a rate
// for all keys. What has been used still counts.
//
// For a rule that Redis counts, the rate is stored there and reaches every process within a
// second. If Redis is out of reach, the error matches [ErrOutage].
func (l *Limiter) SetRate(ctx context.Context, name string, rate Rate, key ...string) error {
	a, err := l.named(name)
	if err != nil {
		return err
	}
	if changed := a.rule; rate != (Rate{}) {
		if changed.Limit, changed.Period = rate.Limit, rate.Period; a.rule.Inflight > 0 && rate.Period == 0 {
			changed.Limit, changed.Inflight = 0, rate.Limit
		}
		if err := changed.Validate(); err != nil {
			return fmt.Errorf("rule %q: %w", name, err)
		}
	}
	to := step.Rate{Limit: int64(rate.Limit), Period: int64(rate.Period)}
	if len(key) > 0 {
		return a.changeKey(ctx, Key(key...).key, step.Update{Kind: step.SetRate, Rate: to})
	}
	return a.changeAll(ctx, func(s *step.Setting) { s.Rate = to })
}

// Reset lifts the counts, bans and pauses of the named rule: of one key, or with none of
// all. Inflight permits stay held, and rates stay set. It reaches others as [Limiter.SetRate] does.
func (l *Limiter) Reset(ctx context.Context, name string, key ...string) error {
	a, err := l.named(name)
	if err != nil {
		return err
	}
	if len(key) > 0 {
		return a.changeKey(ctx, Key(key...).key, step.Update{Kind: step.Reset})
	}
	return a.changeAll(ctx, func(s *step.Setting) { s.Reset = max(s.Reset+1, time.Now().UnixMicro()) })
}

func (a *allowance) changeKey(ctx context.Context, key string, u step.Update) error {
	s, c := a.lockOrAdd(key)
	defer a.unlock(&s, c)
	switch {
	case c == nil:
		return fmt.Errorf("freq: %w", ErrTooManyKeys)
	case a.shared:
		return c.remote.applyInStore(ctx, u)
	case u.Kind == step.SetRate:
		c.detailed().rate = u.Rate
		c.queue.wake()
	default:
		a.apply(c, a.limiter.now(), &u)
	}
	a.limiter.announce(a, key)
	return nil
}

func (a *allowance) changeAll(ctx context.Context, edit func(*step.Setting)) error {
	if a.shared {
		setting, err := a.limiter.setup.Store.Change(ctx, a.rule.Name, edit)
		if err != nil {
			return fmt.Errorf("freq: rule %q: %w: %w", a.rule.Name, ErrOutage, err)
		}
		a.adopt(setting)
		return nil
	}
	a.changing.Lock()
	defer a.changing.Unlock()
	setting := a.inForce.Load().Setting
	edit(&setting)
	a.adopt(setting)
	return nil
}

// adopt puts a setting in force for all keys. No lock of a key may be held.
func (a *allowance) adopt(setting step.Setting) {
	old := a.inForce.Load()
	if setting == old.Setting || !a.inForce.CompareAndSwap(old, &ruleSetting{setting, cmp.Or(setting.Rate, a.rule.rate())}) {
		return
	}
	if !a.shared { // A shared key learns of it from its next run.
		a.cells.Each(func(c *cell) {
			if setting.Reset != old.Reset {
				a.apply(c, a.limiter.now(), &step.Update{Kind: step.Reset})
			}
			c.waiting().wake()
		})
	}
	a.limiter.announce(a, "")
}

type watcher struct {
	gate   *Gate
	notify func(rule, key string)
}

// OnChange calls notify, on a goroutine of its own, when this process learns that
// [Limiter.SetRate] or [Limiter.Reset] has changed one of the gate's rules. The key is as
// [Charge.Key] gives it, or empty for all keys. The result ends the calls.
func (g *Gate) OnChange(notify func(rule, key string)) (stop func()) {
	l, w := g.limiter, &watcher{g, notify}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers = append(l.watchers, w)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.watchers = slices.DeleteFunc(l.watchers, func(other *watcher) bool { return other == w })
	}
}

func (l *Limiter) announce(a *allowance, key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.watchers {
		if slices.ContainsFunc(w.gate.rules, func(r gateRule) bool { return r.allowance == a }) {
			go w.notify(a.rule.Name, key)
		}
	}
}
