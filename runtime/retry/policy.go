package retry

import (
	"time"

	"github.com/retrygen/retrygen/runtime/internal/call"
)

const (
	// DefaultMax is the Max of a directive that sets none.
	DefaultMax = 1
	// MaxRetries is 128: the greatest Max, and the most retries that one call makes under
	// all its schedules.
	MaxRetries = call.MaxRetries
	// DefaultMaxRetryAfter is what a zero MaxRetryAfter stands for.
	DefaultMaxRetryAfter = time.Minute
)

// A Policy says which failures to retry and how. Its fields are named after the
// words of a //retry: directive. Goroutines may share one.
type Policy struct {
	// Max is the number of retries after the first attempt, 0 to MaxRetries.
	Max int
	// Backoff gives the wait before each retry. Nil is the table 0, 5ms, 10ms,
	// 50ms, 100ms, 500ms, 1s, 5s; but after a throttle with no hint it is 1s, 2s,
	// 4s and so on up to 30s, plus up to 50%.
	Backoff Backoff
	// Cap is the longest wait that Backoff may ask for; 0 is none. It never
	// shortens a server's hint.
	Cap time.Duration
	// Jitter, from 0 to 1, is the share of the capped wait that chance may cut.
	// It is also the share of a server's hint that chance may add.
	Jitter float64

	// On lists the failures to retry. Empty is Standard.
	On []Condition
	// Except lists failures not to retry, though On matches them.
	Except []Condition
	// Schedules give some failures waits and a count of their own. The last that
	// matches applies.
	Schedules []Schedule

	// Timeout limits one attempt; 0 is none.
	Timeout time.Duration
	// TotalTimeout limits the whole call, waits included; 0 is none.
	TotalTimeout time.Duration
	// MaxRetryAfter is the longest server hint worth waiting for; 0 is
	// DefaultMaxRetryAfter. A longer hint ends the call at once.
	MaxRetryAfter time.Duration

	// Hedge is how long an attempt runs before a second is started beside it; 0 is
	// never. HedgeAuto learns that time instead. They need an idempotent or keyed call,
	// and [Go] or a method that was generated with hedge=.
	Hedge     time.Duration
	HedgeAuto bool

	// Idempotent says that repeating the call is harmless, which widens [Standard].
	Idempotent bool
	// KeepError makes giving up return the last attempt's error, and not an [*Error].
	// With a Max of 0 and no Schedules, it always does.
	KeepError bool
	// IdempotencyKey gives each call a random key; see the function of that name.
	IdempotencyKey bool
	// Replay says that a generated method's readers, writers and callbacks may
	// be used again.
	Replay bool

	// Budget, unless nil, limits retries to a share of recent calls.
	Budget *Budget
	// Breaker, unless nil, fails calls at once while the upstream is down.
	Breaker *Breaker
}

// Wait returns the range from which the wait after a failed attempt is drawn, unless
// the server's hint is longer or one of the Schedules applies.
func (p *Policy) Wait(failed Attempt) (least, most time.Duration) {
	return (&waits{p.Backoff, p.Cap, p.Jitter}).Retry(failed.Number, call.Attempt(failed))
}
