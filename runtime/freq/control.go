package freq

import (
	"context"
	"errors"
	"time"
)

// A Rate is Limit permits in each Period.
type Rate struct {
	Limit  int
	Period time.Duration
}

// Usage is the state of one key of a rule, or of all its keys together.
type Usage struct {
	// Rate is the rate in force: the rule's, or one from SetRate or the server. For an
	// Inflight rule its Period is 0. It is zero while an automatic quota knows none.
	Rate Rate
	// Learned is the pace that a quota has learned from throttles, or zero.
	Learned Rate
	// Used is the permits in use.
	Used int
	// Keys is how many keys were summed; 0 if the Usage is of one allowance.
	Keys int
	// Waiters is how many calls wait in this process.
	Waiters int
	// Paused and Banned are how much longer a pause and a ban last.
	Paused, Banned time.Duration
	// Outage is set if Redis is out of reach, so that this is what the process knows.
	Outage bool
}

// Rules returns the limiter's rules, in the order in which it met them.
func (l *Limiter) Rules() []Rule {
	l.mu.Lock()
	defer l.mu.Unlock()
	var rules []Rule
	for _, a := range l.all {
		if l.byName[a.rule.Name] == a {
			rules = append(rules, a.rule)
		}
	}
	return rules
}

// SetRate gives one key of the named rule, or with none all keys, another rate.
func (l *Limiter) SetRate(_ context.Context, _ string, _ Rate, _ ...string) error {
	return errors.ErrUnsupported
}

// Reset lifts counts, bans and pauses.
func (l *Limiter) Reset(_ context.Context, _ string, _ ...string) error { return errors.ErrUnsupported }

// Usage charges nothing.
func (l *Limiter) Usage(_ context.Context, _ string, _ ...string) (Usage, error) {
	return Usage{}, errors.ErrUnsupported
}
