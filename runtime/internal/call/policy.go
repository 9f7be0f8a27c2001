package call

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"math"
	"net/http"
	"time"
)

// MaxRetries is the most retries that one call makes, under all its schedules.
const MaxRetries = 128

const forever = time.Duration(math.MaxInt64)

// Attempt has the fields of a retry.Attempt, which documents them.
type Attempt struct {
	Method     string
	Number     int
	Member     string
	Err        error
	Request    *http.Request
	Status     int
	RetryAfter time.Duration
	Hinted     bool
	Throttled  bool
	TimedOut   bool
	At         time.Time
	Elapsed    time.Duration
}

// A Policy is a retry.Policy that has been checked. It does not change.
type Policy struct {
	Schedule             // for the failures that none of Schedules takes
	Schedules []Schedule // the last that matches applies
	Except    Conditions

	Timeout, TotalTimeout, MaxRetryAfter time.Duration
	Hedge                                time.Duration

	Idempotent, Keyed, Replay, KeepError, HedgeAuto bool
	ReadsClock                                      bool // the user's code is given Attempt.At

	Budget      *Budget
	BudgetShare float64
	Breaker     *Breaker
	BreakerSize BreakerSize

	Errors Errors
}

// A Schedule says how often, and how far apart, some failures are retried.
type Schedule struct {
	On     Conditions
	Max    int
	Waits  Waits
	Jitter float64
	Before *Before
	// BeforeFunc is what Before runs.
	BeforeFunc func(context.Context, Attempt) error
}

// Waits gives the range from which a wait is drawn.
type Waits interface {
	// Retry is for the wait before retry n of the schedule, from 1.
	Retry(n int, failed Attempt) (least, most time.Duration)
	// Poll is for the wait after the nth pending result.
	Poll(n int, last Attempt) (least, most time.Duration)
}

// schedule returns the policy's own schedule for 0, and one of Schedules from 1.
func (p *Policy) schedule(number int) *Schedule {
	if number == 0 {
		return &p.Schedule
	}
	return &p.Schedules[number-1]
}

// span returns the start and the deadline of a call that begins now.
func (p *Policy) span() (start, deadline time.Time) {
	if start = time.Now(); p.TotalTimeout > 0 {
		deadline = start.Add(p.TotalTimeout)
	}
	return start, deadline
}

// Hedges reports whether the policy starts a second attempt beside a slow one.
func (p *Policy) Hedges() bool { return p.Hedge > 0 || p.HedgeAuto }

// ReadsWire reports whether the policy can use a status, a hint or what was sent.
func (p *Policy) ReadsWire() bool {
	reads := p.Breaker != nil || p.On.readWire() || p.Except.readWire()
	for i := range p.Schedules {
		reads = reads || p.Schedules[i].On.readWire()
	}
	return reads
}

func newKey() string {
	var random [16]byte
	var digits [32]byte
	rand.Read(random[:])
	hex.Encode(digits[:], random[:])
	return string(digits[:])
}
