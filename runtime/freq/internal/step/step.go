// Package step is what a limiter asks of an algorithm, and of a store.
//
// An [Algorithm] only counts. Waiting, priorities, leases and outages are package
// freq's, and batching is the [Store]'s, so each serves every algorithm.
//
// Times and spans are in nanoseconds. Times are on the limiter's monotonic clock,
// and are positive.
package step

import (
	"time"

	"github.com/retrygen/retrygen/runtime/internal/header"
)

// An Algorithm counts the keys of one rule.
type Algorithm interface {
	// NewCounter returns the state of a key never seen, to be kept in memory.
	NewCounter() Counter
	// NewReplica returns the view of a key that a Store holds, and has not yet shown.
	NewReplica() Replica
	// Script returns the algorithm's part in Redis. It is one pointer for all its rules.
	Script() *Script
}

// A Counter is one key's state in memory. It is called under the key's lock, with
// times that never go back. The rate comes with each call, as it may change.
type Counter interface {
	Take(r Rate, now int64, ask Ask) (Verdict, Ticket)
	Update(r Rate, now int64, u Update)
	Usage(r Rate, now int64) Usage
	// Expiry is the time from which the Counter may be dropped.
	Expiry(r Rate) int64
}

// A Rate is Limit permits in each Period. It is the rule's own, or one that SetRate gave.
type Rate struct{ Limit, Period int64 }

// An Ask is one call's wish for permits.
type Ask struct {
	Cost int64 // at least 1
	// Late is how long ago the caller's timer should have fired. An algorithm that
	// spaces calls may make up for that.
	Late     int64
	Priority int8 // -1, 0 or 1
	Peek     bool // only say what the verdict would be
	MayBan   bool // a refusal starts or extends a ban, if the rule has one
}

// MaxCatchUp bounds how much of an Ask's Late is made up for.
const MaxCatchUp = int64(20 * time.Millisecond)

// A Verdict is the answer to an Ask.
type Verdict struct {
	Outcome Outcome
	Count   int64 // permits in use, this call's included if it passed
	Wait    int64 // if refused, the least time until it could pass; 0 if only an Update can tell
}

// Outcome says whether a call passed, or why not.
type Outcome uint8

// The outcomes. Scripts reply with these numbers.
const (
	Refused Outcome = iota
	Banned          // perhaps by this call
	Paused
	Passed
	TooLarge // the cost can never pass at this rate
)

// Allowed reports whether the call passed.
func (v Verdict) Allowed() bool { return v.Outcome == Passed }

// A Ticket identifies a call that passed, in the updates that follow. At and Mark are
// the algorithm's own. Both are 0 in a ticket that another Counter or Replica gave, as
// happens when an outage begins or ends during the call.
type Ticket struct {
	At, Mark int64
	Cost     int64 // what the call stands charged
	Open     int64 // its permits that are in flight; 0 once it has returned
}

// An Update is a change that needs no verdict.
type Update struct {
	Kind   Kind
	Ticket Ticket // of Cancel, Finish and Settle
	Cost   int64  // of Settle: the true cost, which is 0 after a throttle
	// Span is how long a Pause lasts, the hint in a Finish, and the longest that the
	// debt of a Settle may hold calls up.
	Span int64
	// Pushback, if set, is the caller's, which a quota applies to this update in place of its own.
	Pushback int64
	Rate     Rate // of SetRate; the zero Rate takes an earlier one back

	// The rest is of Finish, which only quotas get.
	Latency   int64 // from the permit to the reply; negative if no reply came
	Throttled bool
	Reported  bool // Reading is set
	Reading   header.Reading
}

// Kind says what a Request or an Update does.
type Kind uint8

// The kinds. Scripts get these numbers.
const (
	Take   Kind = iota // a Request for permits
	Cancel             // the ticket's permits were not used
	Finish             // the ticket's call has returned
	Settle             // the ticket's true cost is known; with no Ticket.Cost, Cost was used unasked
	Pause              // every call is refused for Span
	Reset              // counts, bans and pauses are lifted

	// A Counter gets none of the rest.
	SetRate  // the key has a rate of its own
	Look     // nothing changes; the Replica is brought up to date
	Claim    // as a Take that is refused: nothing is taken, and a place is kept for Cost
	Withdraw // this process gives up the place that it claimed
)

// Usage is what a key's state amounts to at one instant.
type Usage struct {
	Rate    Rate    // in force; zero if none is known
	Learned float64 // permits a nanosecond, as learned from throttles; 0 if none
	// Spacing is the time that one more permit takes once none is left. It is 0 if
	// they may come back many at once.
	Spacing        int64
	Used           int64
	Room           float64 // permits that could go now; +Inf if that is unknown
	Fullness       float64 // the part of the tightest allowance that is spent, from 0 to 1
	Paused, Banned int64   // how much longer each lasts
}

// CeilDiv divides and rounds up.
func CeilDiv(n, d int64) int64 { return (n + d - 1) / d }

// Micros converts a span to the unit of scripts, and rounds up.
func Micros(span int64) int64 { return CeilDiv(span, int64(time.Microsecond)) }
