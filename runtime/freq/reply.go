package freq

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/failure"
	"github.com/retrygen/retrygen/runtime/internal/header"
)

// A Reply is what became of an attempt. The zero Reply is a success. For HTTP, use [ReplyOf].
type Reply struct {
	Header     http.Header   // nil if unknown
	Throttled  bool          // the server declined the request for now
	RetryAfter time.Duration // the server's wait hint; 0 if none
	Unanswered bool          // the request may have been sent, but no reply came
	// Reports holds what the server said of quotas, by rule name. Each takes the place of
	// what its rule would read from Header.
	Reports map[string]Report
}

// ReplyOf reads a response's status and headers as a wrapper does. A nil response is Unanswered.
func ReplyOf(resp *http.Response) Reply {
	if resp == nil {
		return Reply{Unanswered: true}
	}
	reply := Reply{Header: resp.Header}
	if resp.StatusCode >= http.StatusBadRequest {
		facts := failure.ReadReply(resp.StatusCode, resp.Header)
		reply.Throttled, reply.RetryAfter = facts.Throttled, cmp.Or(facts.RetryAfter, facts.ThrottleWait)
	}
	return reply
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
		case reply.Throttled || part.ticket.Open > 0 || r.follow.on || reply.Reports != nil:
			r.finishQuota(ctx, part, reply)
		}
	}
}

func (r *gateRule) finishQuota(ctx context.Context, part *part, reply *Reply) {
	u := step.Update{Kind: step.Finish, Latency: -1, Throttled: reply.Throttled, Pushback: int64(r.maxPause)}
	if reply.Throttled || !reply.Unanswered {
		u.Latency = r.limiter.now() - part.passed
	}
	if reply.Header != nil || reply.Reports != nil {
		u.Reading, u.Reported = r.reading(reply)
	}
	if r.follow.readsHeaders() && (!reply.Unanswered || reply.Header != nil) {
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
func (r *gateRule) reading(reply *Reply) (header.Reading, bool) {
	if given, ok := reply.Reports[r.rule.Name]; ok {
		return given.reading(), true
	}
	follow := r.follow
	if !follow.on && r.rule.follows() {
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
		if said, ok := r.reading(reply); ok && said.Remaining >= 0 && said.Remaining-said.Rounding < part.ticket.Cost {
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
