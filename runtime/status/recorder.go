package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// A Recorder counts what wrappers do, for [WithObserved]. The zero value is ready to use, and
// any number of wrappers and goroutines may share one.
type Recorder struct {
	methods counters[string, methodReport]
	members counters[memberID, memberReport]
}

type memberID struct{ pool, name string }

// Observer returns the observer to pass to each wrapper's [wrap.WithObserver].
func (r *Recorder) Observer() wrap.Observer {
	return wrap.Observer{
		Attempt: r.attempt,
		End:     r.end,
		Breaker: r.breaker,
		Wait:    r.wait,
		Hedge: func(_ context.Context, e wrap.HedgeEvent) {
			r.methods.update(e.Method, func(m *methodReport) { m.Hedges++ })
		},
		Fallback: func(_ context.Context, e wrap.FallbackEvent) {
			r.methods.update(e.Method, func(m *methodReport) { m.Fallbacks++ })
		},
	}
}

func (r *Recorder) attempt(_ context.Context, e wrap.AttemptEvent) {
	r.methods.update(e.Method, func(m *methodReport) {
		m.Attempts++
		switch {
		case e.Throttled:
			m.Throttles++
		case e.ErrorType == "" && m.Breaker != "":
			// Methods may share a breaker, and only the one that closed it has been told so.
			m.Breaker = retry.BreakerClosed.String()
		}
	})
	r.updateMember(e.Method, e.Member, func(m *memberReport) {
		m.Attempts++
		switch {
		case e.Throttled:
			m.Throttles++
			m.askedToWait = time.Now().Add(e.RetryAfter)
		case e.ErrorType != "" && !errors.Is(e.Err, context.Canceled): // as the loser of a hedge is
			m.Failed++
		}
	})
}

// wait counts retries, since an attempt's number also counts hedges and polls.
func (r *Recorder) wait(_ context.Context, e wrap.WaitEvent) {
	if e.Reason == wrap.WaitBackoff || e.Reason == wrap.WaitRetryAfter {
		r.methods.update(e.Method, func(m *methodReport) { m.Retries++ })
	}
}

func (r *Recorder) end(_ context.Context, e wrap.EndEvent) {
	r.methods.update(e.Method, func(m *methodReport) {
		switch e.Outcome {
		case wrap.Succeeded:
			m.Succeeded++
		case wrap.Limited, wrap.BreakerOpen:
			if !e.Queued { // a queued call just waits
				m.Refused++
			}
		case wrap.BudgetSpent, wrap.BadCharge:
			if !e.Queued { // a queued call waits, or is set aside
				m.Failed++
			}
		case wrap.Rescheduled, wrap.NotStarted, wrap.Canceled: // it is not over, or was ended by its caller
		default:
			m.Failed++
		}
	})
}

func (r *Recorder) breaker(_ context.Context, e wrap.BreakerEvent) {
	if e.Member == "" {
		r.methods.update(e.Method, func(m *methodReport) { m.Breaker = e.State.String() })
	}
	r.updateMember(e.Method, e.Member, func(m *memberReport) { m.Breaker = e.State.String() })
}

// updateMember does nothing for an event from outside a pool.
func (r *Recorder) updateMember(method, member string, change func(*memberReport)) {
	if member != "" {
		r.members.update(memberID{pool: method[:max(strings.LastIndexByte(method, '.'), 0)], name: member}, change)
	}
}

// read returns the counts so far, in order of name.
func (r *Recorder) read() (methods []methodReport, members []memberReport) {
	r.methods.each(func(name string, m methodReport) {
		m.Name = name
		methods = append(methods, m)
	})
	r.members.each(func(id memberID, m memberReport) {
		m.Pool, m.Name = id.pool, id.name
		m.Breaker = cmp.Or(m.Breaker, retry.BreakerClosed.String())
		m.RetryAfter = seconds(max(time.Until(m.askedToWait), 0))
		members = append(members, m)
	})
	slices.SortFunc(methods, func(a, b methodReport) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(members, func(a, b memberReport) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name)) })
	return methods, members
}

// counters holds a V for each key under a lock of its own, so that methods do not contend.
type counters[K comparable, V any] struct{ byKey sync.Map }

type locked[V any] struct {
	sync.Mutex
	value V
}

func (c *counters[K, V]) update(key K, change func(*V)) {
	found, ok := c.byKey.Load(key)
	if !ok {
		found, _ = c.byKey.LoadOrStore(key, new(locked[V]))
	}
	l := found.(*locked[V])
	l.Lock()
	defer l.Unlock()
	change(&l.value)
}

func (c *counters[K, V]) each(visit func(K, V)) {
	for key := range c.byKey.Range {
		c.update(key.(K), func(value *V) { visit(key.(K), *value) })
	}
}
