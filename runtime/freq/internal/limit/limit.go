// Package limit is the algorithm of limit= and inflight= rules: fixed windows, evenly
// spaced permits, and permits that are held until they are given back. The scripts
// beside it do the same in Redis.
package limit

import (
	"math"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A Rule is what a freq.Rule says besides its rate. A rate with no Period is that of
// permits that are held.
type Rule struct {
	Burst  int64 // of spaced permits; 0 for a window
	Ban    int64
	Extend bool
	// NextReset, if not nil, gives the end of the window that holds an instant.
	NextReset func(time.Time) time.Time
	// Inflight chooses the script for held permits.
	Inflight bool
	// Tally has Redis count each process's part of a key's calls, for [step.Replica.Share].
	Tally bool
}

// State is all that is kept for one key. The zero State is a key never seen.
type State struct {
	End    int64 // when the window closes, or when spaced permits are paid off
	Count  int64 // permits taken in the window, or held
	Banned int64 // when the ban ends
	Paused int64 // when the server's pause ends
	Debt   bool  // Paused is instead when a debt is paid off
	Behind bool  // spaced permits are making up for a late timer
}

// held is the End of permits that are held.
const held = math.MaxInt64

// Expiry is the time from which s decides as the zero State does.
func (s *State) Expiry() int64 { return max(s.End, s.Banned, s.Paused) }

// Capacity is the greatest cost that can pass.
func (r *Rule) Capacity(rate step.Rate) int64 {
	if r.Burst > 0 {
		return r.Burst
	}
	return rate.Limit
}

func interval(rate step.Rate) int64 { return step.CeilDiv(rate.Period, rate.Limit) }

// Take decides an ask. If that passes, s.End is its ticket's Mark.
func (r *Rule) Take(s *State, rate step.Rate, now int64, ask step.Ask) step.Verdict {
	if ask.Cost > r.Capacity(rate) {
		return step.Verdict{Outcome: step.TooLarge}
	}
	var count, end, ready int64
	behind, full := false, false
	switch {
	case r.Burst > 0:
		each := interval(rate)
		count = r.spacedCount(s, each, now)
		start := max(s.End, now-s.catchUp(rate, each, now, ask.Late))
		end, behind = start+ask.Cost*each, start < now
		ready = end - r.Burst*each
	case rate.Period > 0:
		if count, end = r.window(s, rate, now); count > rate.Limit-ask.Cost {
			ready = end
		}
	default:
		count, end, full = s.Count, held, s.Count > rate.Limit-ask.Cost
	}

	outcome, mayBan := step.Refused, ask.MayBan && !ask.Peek
	switch {
	case s.Banned > now:
		if outcome = step.Banned; r.Extend && mayBan {
			s.Banned = max(s.Banned, now+r.Ban)
		}
	case s.Paused > now:
		// Neither a pause nor a debt is the caller's fault, so they earn no ban.
		if !s.Debt {
			outcome = step.Paused
		}
	case ready <= now && !full:
		if !ask.Peek {
			s.End, s.Count, s.Behind = end, count+ask.Cost, behind
		}
		return step.Verdict{Outcome: step.Passed, Count: count + ask.Cost}
	case r.Ban > 0 && mayBan:
		outcome, s.Banned = step.Banned, max(now+r.Ban, ready)
	}
	return step.Verdict{Outcome: outcome, Count: count, Wait: max(ready, s.Banned, s.Paused, now) - now}
}

// spacedCount returns how many spaced permits are not paid off. It first cuts End to
// what this rate could have stored, so that a slower one holds nobody up for long.
func (r *Rule) spacedCount(s *State, each, now int64) int64 {
	if s.End <= now {
		return 0
	}
	s.End = min(s.End, max(now, s.Paused)+r.Burst*each)
	return min(step.CeilDiv(s.End-now, each), r.Burst)
}

// catchUp returns how far back a spaced permit may be dated. A timer fires up to a
// millisecond late, which would otherwise be lost on every permit. No more than 1% of
// the limit is made up, as that many can come on top of it in one period.
func (s *State) catchUp(rate step.Rate, each, now, late int64) int64 {
	if late <= 0 && !s.Behind {
		return 0
	}
	most := min(rate.Limit/100*each, step.MaxCatchUp)
	if s.Behind && now-s.End <= most {
		return most
	}
	return min(max(late, 0), most)
}

// window returns the count and the end of the window that is open, or would open now.
func (r *Rule) window(s *State, rate step.Rate, now int64) (count, end int64) {
	switch {
	case s.End > now && r.NextReset != nil:
		return s.Count, s.End
	case s.End > now:
		s.End = min(s.End, now+rate.Period)
		return s.Count, s.End
	case r.NextReset != nil:
		// The wall clock may trail the monotonic one, and show the last reset as still to come.
		wall := time.Now()
		skew := max(s.End+min(rate.Period/100, int64(time.Second))-now, 0)
		if next := r.NextReset(wall.Add(time.Duration(skew))); next.After(wall) {
			return 0, now + int64(next.Sub(wall))
		}
	}
	return 0, now + rate.Period
}

// Update applies u to s.
func (r *Rule) Update(s *State, rate step.Rate, now int64, u *step.Update) {
	switch u.Kind {
	case step.Cancel:
		// A spaced permit that a later one builds on stays spent, which keeps the bound exact.
		if s.End == u.Ticket.Mark || rate.Period == 0 {
			r.refund(s, rate, now, u.Ticket.Cost, u.Ticket.Mark)
		}
	case step.Settle:
		if owed := u.Cost - u.Ticket.Cost; owed > 0 {
			r.owe(s, rate, now, owed, u.Span)
		} else {
			r.refund(s, rate, now, -owed, u.Ticket.Mark)
		}
	case step.Pause:
		s.Paused, s.Debt = max(s.Paused, now+u.Span), false
		if r.Burst > 0 {
			// A server that asked for a pause would not welcome a burst after it.
			s.End = max(s.End, s.Paused+(r.Burst-1)*interval(rate))
		}
	case step.Reset:
		if s.Paused = 0; rate.Period > 0 {
			*s = State{}
		}
	}
}

// refund gives back permits whose Take left End at mark, as far as they still count.
func (r *Rule) refund(s *State, rate step.Rate, now, permits, mark int64) {
	if r.Burst == 0 {
		if s.End == mark || rate.Period == 0 {
			if s.Count = max(s.Count-permits, 0); s.Count == 0 {
				s.End = 0
			}
		}
		return
	}
	if s.Paused > now && !s.Debt {
		return
	}
	// What had been paid off when a later permit was taken is already spent again.
	each, latest := interval(rate), now
	room := r.Burst * each
	if s.End != mark {
		latest = max(now, s.End-room)
	}
	s.End -= max(min(permits*each, min(mark, s.End)-latest), 0)
	if s.Debt {
		s.Paused = min(s.Paused, max(s.End-room, 0))
	}
}

// owe charges permits that were used without being taken. Those beyond the limit hold
// calls up for as long as the rate takes to earn them, but for longest at most.
func (r *Rule) owe(s *State, rate step.Rate, now, permits, longest int64) {
	var until int64
	if r.Burst > 0 {
		each := interval(rate)
		r.spacedCount(s, each, now)
		room := r.Burst * each
		end := max(s.End, now) + min(permits, (room+longest)/each+1)*each
		s.End = max(s.End, min(end, now+room+longest))
		until = s.End - room
	} else {
		s.Count, s.End = r.window(s, rate, now)
		excess := min(s.Count+permits-rate.Limit, permits)
		if s.Count += permits - max(excess, 0); excess > 0 && longest > 0 {
			earning := min(float64(excess)*float64(rate.Period)/float64(rate.Limit), float64(longest))
			until = min(max(s.End, s.Paused)+int64(earning), s.End+longest)
		}
	}
	if until > max(s.Paused, now) {
		s.Paused, s.Debt = until, s.Debt || s.Paused <= now
	}
}

// Usage charges nothing.
func (r *Rule) Usage(s State, rate step.Rate, now int64) step.Usage {
	u := step.Usage{Rate: rate, Banned: max(s.Banned-now, 0)}
	if !s.Debt {
		u.Paused = max(s.Paused-now, 0)
	}
	if r.Burst > 0 {
		u.Spacing = interval(rate)
		u.Used = r.spacedCount(&s, u.Spacing, now)
	} else if s.End > now {
		u.Used = s.Count
	}
	size := float64(r.Capacity(rate))
	u.Room, u.Fullness = max(size-float64(u.Used), 0), min(float64(u.Used)/size, 1)
	return u
}
