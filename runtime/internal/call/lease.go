package call

import (
	"context"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/result"
)

// A lease is a permit that can outlive its attempt: freq.Settle may come at the end
// of a stream, and a rule with hold lasts until the body is closed. It implements
// scope.Lease, and is a context only so that the attempt's scope can have it as its
// parent.
type lease struct {
	context.Context
	plan   *Plan
	member *Member

	mu      sync.Mutex
	permit  freq.Permit
	holders int  // the attempt, and each open body
	sawBody bool // wrap.Transport has passed a body on
}

// newLease moves permit into a lease.
func newLease(ctx context.Context, plan *Plan, m *Member, permit *freq.Permit) *lease {
	l := &lease{Context: ctx, plan: plan, member: m, permit: *permit, holders: 1}
	*permit = freq.Permit{}
	return l
}

func (l *lease) Settle(ctx context.Context, rule string, cost int64) bool {
	i := slices.Index(l.plan.RuleNames, rule)
	if i < 0 {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.permit.Settle(context.WithoutCancel(ctx), l.member.Rules[i].Name, cost)
	return true
}

func (l *lease) Hold(body io.ReadCloser) io.ReadCloser {
	if !l.member.holds {
		return body
	}
	l.mu.Lock()
	l.sawBody = true
	l.mu.Unlock()
	l.holdWhileOpen(func(release func()) bool { return result.Of[io.ReadCloser]().OnClose(&body, release) })
	return body
}

// holdWhileOpen keeps the permit until the bodies that onClose watches are closed.
func (l *lease) holdWhileOpen(onClose func(release func()) bool) {
	l.mu.Lock()
	l.holders++
	l.mu.Unlock()
	h := &holder{sync.OnceFunc(l.release)}
	if !onClose(func() { h.release() }) {
		h.release()
		return
	}
	// A body that is dropped without being closed must not keep its permit for ever.
	runtime.AddCleanup(h, func(release func()) { go release() }, h.release)
}

type holder struct{ release func() }

func (l *lease) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders--; l.holders == 0 {
		l.permit.Release()
	}
}

// finishLease is finishPermit for a permit that has moved into l.
func (c *call) finishLease(t *task, l *lease) {
	var sawBody bool
	func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		c.finishPermit(t, &l.permit)
		sawBody = l.sawBody
	}()
	// What wrap.Transport saw is exact, as it also sees the bodies that the SDK closed itself.
	if !l.member.holds || sawBody || c.last.returned != nil {
		return
	}
	if shape := c.plan.shape; shape.HasBody() {
		l.holdWhileOpen(func(release func()) bool {
			return t.edit(func(pointer any) bool { return shape.OnClose(pointer, release) })
		})
	} else if c.plan.warnedOfHold.CompareAndSwap(false, true) {
		slog.WarnContext(c.ctx, "retrygen: a rule with hold has no body to wait for, so its permit was released when "+
			"the method returned; give the SDK's HTTP client a wrap.Transport", "method", c.plan.Name)
	}
}
