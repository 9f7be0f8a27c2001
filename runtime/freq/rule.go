package freq

import (
	"fmt"
	"math"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/limit"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

const (
	// Forever is the Wait of a rule whose calls wait until their context ends.
	Forever = time.Duration(math.MaxInt64)
	// NoWait is the Wait of a quota, or of [Terms], whose calls are refused instead of waiting.
	NoWait time.Duration = -1
	// DefaultPushback is the Pushback of a directive that gives no duration.
	DefaultPushback = time.Minute
)

// These keep the arithmetic exact in Redis, whose scripts count in doubles.
const (
	maxSpan    = 10 * 365 * 24 * time.Hour
	maxPermits = 1e15
)

// A Rule is an allowance, and what a call does when that is used up. Its fields
// are named after the words of a //freq: directive.
type Rule struct {
	// Name identifies the allowance: rules of one name on one Limiter share it.
	Name string

	// Limit permits are allowed in each Period. A window opens with its first call.
	Limit  int
	Period time.Duration
	// Smooth spaces permits Period/Limit apart, rounded up, instead.
	Smooth bool
	// Burst is how many spaced permits may be taken at once; 0 is 1. For a quota it
	// is the size of the vendor's bucket, and needs no Smooth.
	Burst int
	// Reset makes each window end at the calendar's next instant.
	Reset Calendar

	// Quota says that Limit and Period are a server's: it is to see at most Limit in
	// any span of Period. With both zero, the pace is learned from its replies.
	Quota bool
	// Follow corrects a quota by what the server reports on each reply.
	Follow Follow

	// Inflight, instead of Limit, is how many permits may be held at once.
	Inflight int
	// Hold keeps an Inflight permit past [Permit.Finish], until [Permit.Release].
	Hold bool

	// Ban is how long the first refusal shuts a key out; 0 is not at all. A ban
	// never ends before its window would have.
	Ban time.Duration
	// Extend makes each call during a ban restart it.
	Extend bool

	// Mode says where permits are counted.
	Mode Mode
	// Outage says what a Cluster or Hybrid rule does while Redis is out of reach.
	Outage Outage

	// Wait is how long a call may wait for its permit; 0 refuses at once. For a quota,
	// 0 is [Forever] and [NoWait] refuses. A call that waits never starts or extends
	// a ban.
	Wait time.Duration
	// Pushback is how long a server's wait hint may pause the allowance for every
	// caller; 0 ignores hints, or for a quota is an hour.
	Pushback time.Duration
}

// A Calendar gives the instants at which a rule's window starts afresh. Package
// runtime/retry/cron makes one from a cron expression. If it has a method
// Validate() error, [Rule.Validate] calls that.
type Calendar interface {
	// Next returns the first such instant after t.
	Next(t time.Time) time.Time
	// String is the same for equal calendars.
	String() string
}

// Mode says where a rule is counted.
type Mode int

// The modes. A Limiter without Redis counts all three in memory.
const (
	Standalone Mode = iota // in this process
	Cluster                // in Redis
	Hybrid                 // in this process first, then in Redis
)

func (m Mode) String() string {
	if m < Standalone || m > Hybrid {
		return fmt.Sprintf("Mode(%d)", int(m))
	}
	return [...]string{"standalone", "cluster", "hybrid"}[m]
}

// Capacity returns the greatest cost that r can ever let through.
func (r *Rule) Capacity() int {
	switch {
	case r.Inflight > 0:
		return r.Inflight
	case r.Quota && (r.Burst > 0 || r.follows()):
		return math.MaxInt // a bucket goes into debt, and a server may raise its limit
	case r.Smooth && !r.Quota:
		return max(r.Burst, 1)
	}
	return r.Limit
}

// AllowsSame reports whether r and other may share a name. They may differ in
// Wait, Pushback and Hold, which concern the caller, and in what they follow, if both do.
func (r *Rule) AllowsSame(other *Rule) bool {
	return r.allowance() == other.allowance() && fmt.Sprint(r.Reset) == fmt.Sprint(other.Reset)
}

func (r *Rule) allowance() Rule {
	a := *r
	a.Name, a.Wait, a.Pushback, a.Reset, a.Follow, a.Hold = "", 0, 0, nil, Follow{on: r.follows()}, false
	if !r.Quota {
		a.Burst = max(r.Burst, 1)
	}
	return a
}

// follows reports whether the server's own count corrects r.
func (r *Rule) follows() bool { return r.Follow.on || r.Quota && r.Limit == 0 }

func (r *Rule) rate() step.Rate {
	return step.Rate{Limit: int64(max(r.Limit, r.Inflight)), Period: int64(r.Period)}
}

func (r *Rule) limitAlgorithm() *limit.Rule {
	algorithm := &limit.Rule{Ban: int64(r.Ban), Extend: r.Extend, Inflight: r.Inflight > 0, Tally: r.Outage.kind == outageShare}
	if r.Smooth {
		algorithm.Burst = int64(max(r.Burst, 1))
	}
	if r.Reset != nil {
		algorithm.NextReset = r.Reset.Next
	}
	return algorithm
}

// maxWait is how long a call may wait, with the defaults of a quota applied.
func (r *Rule) maxWait() time.Duration {
	if r.Quota && r.Wait == 0 {
		return Forever
	}
	return max(r.Wait, 0)
}

// maxPause is how long a server may pause the rule, with a quota's default applied.
func (r *Rule) maxPause() time.Duration {
	if r.Quota && r.Pushback == 0 {
		return time.Hour
	}
	return r.Pushback
}
