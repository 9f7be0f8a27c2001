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

// A sharedPermit is a permit that can outlive its attempt: freq.Settle may come at the end
// of a stream, and a rule with hold lasts until the body is closed. It implements
// scope.Permit, and is a context only so that the attempt's scope can have it as its
// parent.
type sharedPermit struct {
	context.Context
	plan   *Plan
	member *Member

	mu      sync.Mutex
	permit  freq.Permit
	holders int  // the attempt, and each open body
	sawBody bool // wrap.Transport has passed a body on
}

// newSharedPermit moves permit into a sharedPermit.
func newSharedPermit(ctx context.Context, plan *Plan, m *Member, permit *freq.Permit) *sharedPermit {
	p := &sharedPermit{Context: ctx, plan: plan, member: m, permit: *permit, holders: 1}
	*permit = freq.Permit{}
	return p
}

func (p *sharedPermit) Settle(ctx context.Context, rule string, cost int64) bool {
	i := slices.Index(p.plan.RuleNames, rule)
	if i < 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if cost > 0 { // zero keeps the estimate
		p.permit.Settle(context.WithoutCancel(ctx), p.member.Rules[i].Name, cost)
	}
	return true
}

func (p *sharedPermit) Hold(body io.ReadCloser) io.ReadCloser {
	if !p.member.holds {
		return body
	}
	p.mu.Lock()
	p.sawBody = true
	p.mu.Unlock()
	p.holdWhileOpen(func(release func()) bool { return result.Of[io.ReadCloser]().OnClose(&body, release) })
	return body
}

// holdWhileOpen keeps the permit until the bodies that onClose watches are closed.
func (p *sharedPermit) holdWhileOpen(onClose func(release func()) bool) {
	p.mu.Lock()
	p.holders++
	p.mu.Unlock()
	h := &holder{sync.OnceFunc(p.release)}
	if !onClose(func() { h.release() }) {
		h.release()
		return
	}
	// A body that is dropped without being closed must not keep its permit for ever.
	runtime.AddCleanup(h, func(release func()) { go release() }, h.release)
}

type holder struct{ release func() }

func (p *sharedPermit) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holders--; p.holders == 0 {
		p.permit.Release()
	}
}

// finishShared is finishPermit for a permit that has moved into p.
func (c *call) finishShared(t *task, p *sharedPermit) {
	var sawBody bool
	func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		c.finishPermit(t, &p.permit)
		sawBody = p.sawBody
	}()
	// What wrap.Transport saw is exact, as it also sees the bodies that the SDK closed itself.
	if !p.member.holds || sawBody || c.last.returned != nil {
		return
	}
	if shape := c.plan.shape; shape.HasBody() {
		p.holdWhileOpen(func(release func()) bool {
			return t.edit(func(pointer any) bool { return shape.OnClose(pointer, release) })
		})
	} else if c.plan.warnedOfHold.CompareAndSwap(false, true) {
		slog.WarnContext(c.ctx, "retrygen: a rule with hold has no body to wait for, so its permit was released when "+
			"the method returned; give the SDK's HTTP client a wrap.Transport", "method", c.plan.Name)
	}
}

// finishPermit tells the rules what became of the attempt.
func (c *call) finishPermit(t *task, permit *freq.Permit) {
	a := &c.last
	var reports map[string]freq.Report
	if t.cost != nil {
		reports = c.settle(t, permit)
	}
	if a.neverSent {
		permit.Cancel()
		return
	}
	if a.header == nil && a.member.hasQuota {
		if t.header != nil {
			a.header = t.header()
		}
		if a.header == nil && !a.scope.Silent() {
			a.header = a.scope.Traffic().Header
		}
	}
	permit.Finish(c.ctx, freq.Reply{
		Header: a.header, Throttled: a.Throttled, RetryAfter: a.RetryAfter, Unanswered: a.Err != nil && a.Status == 0, Reports: reports,
	})
}

// settle gives the rules the call's true cost, and returns what the result says of quotas.
func (c *call) settle(t *task, permit *freq.Permit) (reports map[string]freq.Report) {
	a := &c.last
	for i, name := range c.plan.RuleNames {
		rule := a.member.Rules[i].Name
		if a.returned == nil {
			if report, ok := t.report(name); ok {
				if reports == nil {
					reports = map[string]freq.Report{}
				}
				reports[rule] = report
			}
		}
		switch {
		case !c.plan.settled[i]:
		case a.Err == nil:
			if cost := t.cost(name); cost > 0 { // zero keeps the estimate
				permit.Settle(c.ctx, rule, cost)
			}
		case a.neverSent || a.Throttled && a.noEffect:
			permit.Settle(c.ctx, rule, 0)
		}
	}
	return reports
}
