package freq

import (
	"errors"
	"fmt"
	"time"
)

// A RuleError is one mistake in a Rule.
type RuleError struct {
	Word    string // the directive's word for the field, such as "burst"
	Problem string // what is wrong, and what would be accepted
}

func (e *RuleError) Error() string { return "freq: " + e.Word + ": " + e.Problem }

// mistakes collects RuleErrors.
type mistakes []error

func (m *mistakes) addIf(wrong bool, word, format string, args ...any) {
	if wrong {
		*m = append(*m, &RuleError{word, fmt.Sprintf(format, args...)})
	}
}

func (m *mistakes) checkSpan(word string, d time.Duration) {
	m.addIf(d < 0 || d > maxSpan, word, "want a positive duration of at most 10 years, got %v", d)
}

func (m *mistakes) checkRate(word string, limit int, period time.Duration) {
	m.addIf(limit <= 0 || int64(limit) > maxPermits, word, "want a count from 1 to 10^15, got %d", limit)
	m.addIf(period <= 0 || period > maxSpan, word, "want a positive period of at most 10 years, got %v", period)
}

// Validate returns every mistake in r, each a [*RuleError], joined.
func (r *Rule) Validate() error {
	var m mistakes
	m.addIf(r.Name == "", "name", "a rule needs a name")
	switch {
	case r.Inflight != 0:
		m.checkInflight(r)
	case r.Quota:
		m.checkQuota(r)
	case r.hasRate():
		m.checkRate("limit", r.Limit, r.Period)
		m.addIf(r.Reset != nil && r.Smooth, "reset", "a smooth limit has no window to reset; drop one of the two")
	default:
		m.addIf(true, "limit", "a rule needs limit=N/period, quota=N/period, quota=auto or inflight=N")
	}
	m.addIf(r.Burst < 0, "burst", "want a positive count, got %d", r.Burst)
	m.addIf(r.Burst > 0 && !r.Smooth && !r.Quota, "burst", "needs smooth")
	m.addIf(r.Follow.on && !r.Quota, "follow", "needs quota")
	m.addIf(r.Follow.problem != "", "follow", "%s", r.Follow.problem)
	m.addIf(r.Hold && r.Inflight == 0, "hold", "needs inflight")
	if calendar, ok := r.Reset.(interface{ Validate() error }); ok {
		err := calendar.Validate()
		m.addIf(err != nil, "reset", "%v", err)
	}
	m.checkSpan("ban", r.Ban)
	m.addIf(r.Extend && r.Ban == 0, "extend", "needs ban")
	m.addIf(r.Mode < Standalone || r.Mode > Hybrid, "mode", "want standalone, cluster or hybrid, got %v", r.Mode)
	m.addIf(r.Outage != Outage{} && r.Mode == Standalone, "outage", "needs mode=cluster or mode=hybrid")
	if r.Outage.kind == outageLocal {
		m.checkRate("outage", r.Outage.limit, r.Outage.period)
	}
	m.addIf(r.Wait < NoWait, "wait", "want a positive duration, got %v", r.Wait)
	m.addIf(r.Wait == NoWait && !r.Quota, "wait", "want a positive duration; off is for a quota, as no other rule waits unless told to")
	m.checkSpan("pushback", r.Pushback)

	if m == nil && r.Limit > 0 && (r.Burst > 0 || r.Smooth) {
		interval := max((r.Period-1)/time.Duration(r.Limit)+1, time.Microsecond)
		m.addIf(int64(r.Burst) > int64(maxSpan/interval), "burst", "%d permits would take over 10 years to come back; want fewer", r.Burst)
	}
	return errors.Join(m...)
}

func (r *Rule) hasRate() bool { return r.Limit != 0 || r.Period != 0 }

func (m *mistakes) checkInflight(r *Rule) {
	m.addIf(r.Inflight < 0, "inflight", "want a positive count, got %d", r.Inflight)
	m.addIf(r.Quota, "inflight", "a rule has either quota or inflight; write two rules")
	m.addIf(r.hasRate() && !r.Quota, "inflight", "a rule has either limit or inflight; write two rules")
	m.addIf(r.Smooth, "smooth", "needs limit or quota, not inflight")
	m.addIf(r.Reset != nil, "reset", "needs limit or quota, not inflight")
	m.addIf(r.Ban != 0, "ban", "needs limit, not inflight")
	m.addIf(r.Mode == Hybrid, "mode", "hybrid is for limit; want standalone or cluster")
	m.addIf(r.Outage.kind == outageLocal, "outage", "inflight has no rate; want share, local, pass or refuse")
}

func (m *mistakes) checkQuota(r *Rule) {
	if r.hasRate() {
		m.checkRate("quota", r.Limit, r.Period)
	} else {
		m.addIf(r.Burst > 0, "burst", "needs the quota's number; want quota=N/period")
		m.addIf(r.Reset != nil, "reset", "needs the quota's number; want quota=N/period")
	}
	m.addIf(r.Reset != nil && r.Burst > 0, "reset", "a bucket has no window to reset; drop reset or burst")
	m.addIf(r.Ban != 0, "ban", "needs limit, not quota")
	m.addIf(r.Mode == Hybrid, "mode", "hybrid is for limit; want standalone or cluster")
}
