package freq

import (
	"context"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// quotaReports holds what Permit.Report was given, until Finish.
type quotaReports struct{}

func newQuota(rule *Rule) step.Algorithm { return rule.limitAlgorithm() }

// Report passes on, before Finish, what the server said of the named quota.
func (p *Permit) Report(_ context.Context, _ string, _ Report) {}

// finishQuotas tells each quota what became of the call.
func (p *Permit) finishQuotas(ctx context.Context, reply Reply) {
	for i, parts := 0, p.parts(); i < len(parts); i++ {
		if r := &p.gate.rules[i]; r.rule.Quota {
			r.pause(ctx, parts[i].key, reply.RetryAfter)
		}
	}
}
