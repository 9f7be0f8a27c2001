package freq

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/quota"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

// A quotaAlgorithm counts a quota, and notices if it cannot see what it is to follow.
type quotaAlgorithm struct {
	quota.Rule
	// blind counts the calls that succeeded with no response in sight. It is negative
	// once a response has been seen, or the warning given.
	blind atomic.Int64
}

// maxBlind is how many such calls set off the warning.
const maxBlind = 5

func newQuota(rule *Rule) step.Algorithm {
	a := &quotaAlgorithm{Rule: quota.Rule{Rate: rule.rate(), Burst: int64(rule.Burst), Smooth: rule.Smooth, Pushback: int64(rule.maxPause())}}
	a.Capped = rule.Capacity() < math.MaxInt
	a.Sampled = rule.Limit > 0 && rule.Follow == Follow{}
	if rule.Reset != nil {
		a.NextReset = rule.Reset.Next
	}
	return a
}

// quotaReports holds what Permit.Report was given, until Finish.
type quotaReports []quotaReport

type quotaReport struct {
	rule *gateRule
	Report
}

// Report passes on, before Finish, what the server said of the named quota. It takes the
// place of what the rule would read from the reply's headers.
func (p *Permit) Report(_ context.Context, rule string, report Report) {
	if r, _ := p.find(rule); r != nil {
		p.quotas = append(p.quotas, quotaReport{r, report})
	}
}

// finishQuotas tells each quota what became of the call.
func (p *Permit) finishQuotas(ctx context.Context, reply *Reply) {
	var blamed *gateRule
	if reply.Throttled {
		blamed = p.blame(reply)
	}
	for i, parts := 0, p.parts(); i < len(parts); i++ {
		switch r, part := &p.gate.rules[i], &parts[i]; {
		case !r.rule.Quota || part.ticket.Cost == 0:
		case reply.Throttled && r != blamed:
			r.release(part)
		case reply.Throttled || part.ticket.Open > 0 || r.follow.word != "" || p.quotas != nil:
			p.finishQuota(ctx, r, part, reply)
		}
	}
}

func (p *Permit) finishQuota(ctx context.Context, r *gateRule, part *part, reply *Reply) {
	u := step.Update{Kind: step.Finish, Latency: -1, Throttled: reply.Throttled, Pushback: int64(r.maxPause)}
	if reply.Throttled || !reply.Failed || reply.Status != 0 {
		u.Latency = r.limiter.now() - part.passed
	}
	if reply.Header != nil || p.quotas != nil {
		u.Reading, u.Reported = p.reading(r, reply)
	}
	if r.follow.readsHeaders() && (!reply.Failed || reply.Header != nil) {
		r.watchResponses(reply.Header != nil)
	}
	if reply.Throttled && (!u.Reported || u.Reading.Remaining != 0 || !header.OnlyAReset(reply.Header, time.Now())) {
		u.Span = int64(min(max(reply.RetryAfter, 0), r.maxPause))
	}
	r.update(ctx, part, u, reply.Throttled)
	if part.ticket.Open = 0; reply.Throttled {
		part.ticket.Cost = 0
	}
}

// reading returns what the server said of one quota.
func (p *Permit) reading(r *gateRule, reply *Reply) (header.Reading, bool) {
	for _, given := range slices.Backward(p.quotas) {
		if given.rule == r {
			return given.reading(), true
		}
	}
	follow := r.follow
	if follow == (Follow{}) && r.rule.Limit == 0 {
		follow = FollowHeaders()
	}
	return follow.reading(reply.Header)
}

// blame returns the quota that a throttle is put down to: one that the reply shows to
// have too little left, or else the one nearest its limit.
func (p *Permit) blame(reply *Reply) (blamed *gateRule) {
	// A quota of unknown size is the suspect, unless another is nearly spent.
	const named, unknown = 2, 0.75
	worst := -1.0
	for i, part := range p.parts() {
		r := &p.gate.rules[i]
		if !r.rule.Quota || part.ticket.Cost == 0 {
			continue
		}
		usage := r.usage(part.key)
		fullness := usage.Fullness
		if said, ok := p.reading(r, reply); ok && said.Remaining >= 0 && said.Remaining-said.Rounding < part.ticket.Cost {
			fullness = named
		} else if math.IsInf(usage.Room, 1) {
			fullness = unknown
		}
		if fullness > worst {
			blamed, worst = r, fullness
		}
	}
	return blamed
}

func (r *gateRule) watchResponses(seen bool) {
	switch blind := &r.algorithm.(*quotaAlgorithm).blind; {
	case blind.Load() < 0:
	case seen:
		blind.Store(math.MinInt64)
	case blind.Add(1) == maxBlind:
		blind.Store(math.MinInt64)
		r.limiter.log().Warn("freq: a quota has follow, but its calls' results and errors hold no HTTP response; "+
			"put wrap.Transport in the SDK's HTTP client, and pass the call's context on to the request", "rule", r.rule.Name)
	}
}
