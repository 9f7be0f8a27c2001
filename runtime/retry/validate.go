package retry

import (
	"errors"
	"fmt"
	"time"
)

// A PolicyError is one mistake in a Policy.
type PolicyError struct {
	Word    string // the directive's word for the field, such as "total-timeout"
	Problem string // what is wrong, and what would be accepted
}

func (e *PolicyError) Error() string { return "retry: " + e.Word + ": " + e.Problem }

// Validate returns every mistake in p, each a [*PolicyError], joined.
func (p *Policy) Validate() error {
	var m mistakes
	m.checkWaits(p.Max, p.Backoff, p.Cap, p.Jitter)
	m.checkConditions("on", p.On)
	m.checkConditions("except", p.Except)
	m.checkSpan("timeout", p.Timeout)
	m.checkSpan("total-timeout", p.TotalTimeout)
	m.checkSpan("max-retry-after", p.MaxRetryAfter)
	m.checkSpan("hedge", p.Hedge)
	if p.Hedge > 0 && p.HedgeAuto {
		m.add("hedge", "want a duration or auto, not both")
	}
	if b := p.Budget; b != nil && !(b.Share > 0 && b.Share <= 1) {
		m.add("budget", "want more than 0%% and at most 100%%, got %.6g%%", b.Share*100)
	}
	if b := p.Breaker; b != nil && (b.Failures <= 0 || b.Cooldown <= 0) {
		m.add("breaker", "want a positive count and duration, as in 5/30s, got %d/%v", b.Failures, b.Cooldown)
	}
	for _, s := range p.Schedules {
		if m.checkConditions("when", s.When); len(s.When) == 0 {
			m.add("when", "a schedule needs at least one condition")
		}
		if s.Inherit && (s.Max != 0 || s.Backoff != nil || s.Cap != 0 || s.Jitter != 0) {
			m.add("when", "a schedule has either Inherit or a count and waits of its own")
		}
		if m.checkWaits(s.Max, s.Backoff, s.Cap, s.Jitter); s.Before != nil && s.Before.Run == nil {
			m.add("before", "the function is nil")
		}
	}
	if m == nil {
		return nil
	}
	return errors.Join(m...)
}

type mistakes []error

func (m *mistakes) add(word, format string, args ...any) {
	*m = append(*m, &PolicyError{word, fmt.Sprintf(format, args...)})
}

func (m *mistakes) checkWaits(retries int, backoff Backoff, limit time.Duration, jitter float64) {
	if retries < 0 || retries > MaxRetries {
		m.add("max", "want 0 to %d retries, got %d", MaxRetries, retries)
	}
	if b, ok := backoff.(interface{ Validate() error }); ok {
		if err := b.Validate(); err != nil {
			m.add("backoff", "%v", err)
		}
	}
	m.checkSpan("cap", limit)
	if !(jitter >= 0 && jitter <= 1) {
		m.add("jitter", "want 0%% to 100%%, got %.6g%%", jitter*100)
	}
}

func (m *mistakes) checkSpan(word string, d time.Duration) {
	if d < 0 {
		m.add(word, "want a positive duration, got %v", d)
	}
}

func (m *mistakes) checkConditions(word string, list []Condition) {
	for _, c := range list {
		if c == nil {
			m.add(word, "a condition is nil")
		} else if problem := c.problem(); problem != "" {
			m.add(word, "%s", problem)
		}
	}
}
