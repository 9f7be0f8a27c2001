package freq

import (
	"math"
	"sync/atomic"

	"github.com/retrygen/retrygen/runtime/freq/internal/quota"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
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
	a.Sampled = !rule.follows()
	if rule.Reset != nil {
		a.NextReset = rule.Reset.Next
	}
	return a
}

func (r *gateRule) watchResponses(seen bool) {
	switch blind := &r.algorithm.(*quotaAlgorithm).blind; {
	case blind.Load() < 0: // Replies then only read it, so cores do not contend for it.
	case seen:
		blind.Store(math.MinInt64)
	case blind.Add(1) == maxBlind:
		blind.Store(math.MinInt64)
		r.limiter.log().Warn("freq: a quota has follow, but its calls' results and errors hold no HTTP response; "+
			"put wrap.Transport in the SDK's HTTP client, and pass the call's context on to the request", "rule", r.rule.Name)
	}
}
