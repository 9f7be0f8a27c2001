package yunxin

import (
	"cmp"
	"net/http"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// WithRetries sets how many retries may follow a call's first attempt, 0 to 128.
// The default is 1. Queued calls have a count of their own; see
// [wrap.WithQueuedPolicy].
func WithRetries(n int) wrap.Option {
	return WithPolicy(func(p *retry.Policy) { p.Max = n })
}

// WithoutRetryOn502 stops a call, queued or not, at a 502. The server may have
// carried out the request that was answered so.
func WithoutRetryOn502() wrap.Option {
	return WithPolicy(func(p *retry.Policy) { p.Except = append(p.Except, retry.Status(http.StatusBadGateway)) })
}

// WithPolicy changes the policy of every method. [wrap.WithPolicy] does so for some.
func WithPolicy(change func(*retry.Policy)) wrap.Option { return wrap.WithPolicy("*", change) }

// A Plan is an app's quotas, in calls a second.
type Plan struct {
	// Accounts covers accounts and friends; 0 is that of Standard.
	Accounts int
	// Messages covers sending and recalling, and Teams the calls on teams. Yunxin's
	// figures for these are not known to this package, so 0 is the same as Accounts.
	Messages, Teams int
}

// The published plans.
var (
	Standard  = Plan{Accounts: 100}
	Advanced  = Plan{Accounts: 100}
	Flagship  = Plan{Accounts: 500}
	Dedicated = Plan{Accounts: 5000}
)

// WithPlan sets the app's quotas. The default is [Standard].
func WithPlan(plan Plan) wrap.Option {
	accounts := cmp.Or(plan.Accounts, Standard.Accounts)
	return wrap.Options(
		withQuota("yunxin.accounts", accounts),
		withQuota("yunxin.messages", cmp.Or(plan.Messages, accounts)),
		withQuota("yunxin.teams", cmp.Or(plan.Teams, accounts)),
	)
}

func withQuota(rule string, perSecond int) wrap.Option {
	return wrap.WithRule(rule, func(r *freq.Rule) { r.Limit = perSecond })
}
