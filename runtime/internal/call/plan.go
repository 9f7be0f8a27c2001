package call

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/result"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// A Plan says how the calls of one method are made. It does not change once a
// [Runner] has it.
type Plan struct {
	Name string
	// Policy and Observer cover the call as a whole. Each attempt goes by those of its
	// member, which differ only if the member has options of its own.
	Policy   *Policy
	Observer Observer
	Members  []*Member // one, unless the method is a pool's
	Spread   bool      // a pool uses all its members, not the first that is well
	Disabled bool      // no retries and no hedges

	RuleNames    []string // in the order of a call's charges
	Costed       bool     // freq.Settle has to find the attempts' permits
	InspectError func(error) error

	shape      *result.Shape // nil if a result holds no response, header or body
	settled    []bool        // for each rule, whether the result gives its true cost
	hedger     *hedger
	rotation   atomic.Uint32 // the member that a spreading pool tries next
	epoch      time.Time
	open       bool // nothing can refuse an attempt, and nobody is told of one
	keyed      bool // some member sends an idempotency key
	noResult   bool // the method returns only an error
	pooled     bool
	accounts   bool // the members are of more than one account
	readsClock bool
	fast       bool // see [Runner.Call]

	warnedOfHold atomic.Bool
}

// A Member is one upstream, as one method uses it.
type Member struct {
	scope.Member
	Policy   *Policy
	Observer Observer
	Gate     *freq.Gate  // nil without rules
	Rules    []freq.Rule // the gate's, in the order of the plan's RuleNames
	Account  *Account    // nil outside a pool

	watched  bool // attempts record what they send
	holds    bool
	hasQuota bool
	follows  bool          // a quota reads the reset headers itself
	maxWait  time.Duration // the longest that any rule waits
}

// prepare works out once what every call would have to.
func (p *Plan) prepare(shape *result.Shape, readsResult bool) {
	p.shape, p.epoch = shape, time.Now().Add(-1)
	for _, m := range p.Members {
		p.pooled = m.Account != nil
		p.accounts = p.accounts || m.Account != p.Members[0].Account
		p.keyed = p.keyed || m.Policy.Keyed
		p.readsClock = p.readsClock || m.Policy.ReadsClock
		m.watched = p.pooled || m.Policy.ReadsWire() || slices.ContainsFunc(m.Rules, readsReplies) || slices.Contains(p.settled, true)
		for _, rule := range m.Rules {
			m.holds, m.hasQuota = m.holds || rule.Hold, m.hasQuota || rule.Quota
			m.follows = m.follows || rule.Follow != freq.Follow{} || rule.Quota && rule.Limit == 0
			if m.maxWait = max(m.maxWait, rule.Wait); rule.Quota && rule.Wait == 0 {
				m.maxWait = forever
			}
		}
	}
	policy := p.Policy
	p.open = !p.pooled && p.Members[0].Gate == nil && policy.Breaker == nil && p.Observer == nil
	if policy.Hedges() {
		p.hedger = newHedger(policy)
	}
	p.fast = !p.pooled && p.Observer == nil && shape == nil && !readsResult && !p.Costed && policy.StartsAtOnce() &&
		!slices.ContainsFunc(p.Members[0].Rules, func(r freq.Rule) bool { return readsReplies(r) || r.Inflight > 0 })
}

func readsReplies(r freq.Rule) bool { return r.Quota || r.Pushback > 0 || r.Hold }

// StartsAtOnce reports whether the policy has nothing to do before a first attempt,
// or after one that succeeds.
func (p *Policy) StartsAtOnce() bool {
	return !p.ReadsClock && !p.Keyed && !p.Hedges() && p.Timeout == 0 && p.TotalTimeout == 0 &&
		p.Budget == nil && p.Breaker == nil && len(p.Schedules) == 0
}

// clock reads only the monotonic clock, at half the cost of time.Now. It is never 0.
func (p *Plan) clock() time.Duration { return time.Since(p.epoch) }

// NewPlan returns the plan of calls that have a policy and nothing else.
func NewPlan(name string, policy *Policy) *Plan {
	return &Plan{Name: name, Policy: policy, Members: []*Member{{Policy: policy}}}
}
