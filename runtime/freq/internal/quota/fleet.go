package quota

import (
	"cmp"
	"slices"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// shared is a key as the processes of a fleet share it. Its clock is Redis's.
type shared struct {
	state
	// The clock never goes back. It runs ahead of Redis's when permits are granted ahead,
	// and by offset for good if Redis's was set back.
	clock, offset int64

	rate                step.Rate // the key's own, or zero
	ruleReset, keyReset int64
	claims              []claim // best first
	shares              shares
}

// An entry is one run of one process, as the log holds it.
type entry struct {
	process     int64
	rule        Rule // the sender's, so that every process replays the entry alike
	reset       int64
	outageShare outageShare // what the sender holds
	requests    []*step.Request
}

const (
	// maxAhead bounds how far ahead permits are granted, as a pause cannot call them back.
	maxAhead = 100 * millisecond
	// maxGrants bounds the work of one request.
	maxGrants = 4096
	maxClaims = 4
)

// apply plays an entry that Redis took at the given time, and answers its requests.
func (s *shared) apply(e *entry, now int64) {
	s.offset += max(s.clock-maxAhead-(now+s.offset), 0)
	now += s.offset
	s.clock = max(s.clock, now)
	if e.reset > s.ruleReset {
		s.ruleReset, s.state = e.reset, state{since: s.clock}
	}
	s.claims = slices.DeleteFunc(s.claims, func(c claim) bool { return c.until <= now })

	calls := false
	for _, request := range e.requests {
		r := s.ruleOf(&e.rule)
		switch request.Kind {
		case step.Take:
			s.grant(&r, e.process, now, request)
			calls = true
		case step.Claim:
			s.claim(e.process, now, step.PollEvery, 0, request)
		case step.Withdraw:
			s.withdraw(e.process)
		case step.SetRate:
			s.rate = request.Rate
		case step.Look:
		case step.Reset:
			s.keyReset = now / 1000
			fallthrough
		default:
			s.update(&r, s.clock, &request.Update)
			calls = calls || request.Kind == step.Finish
		}
	}
	if calls {
		e.outageShare = s.shares.renew(e.outageShare, now, shareTerm(&e.rule))
	}
}

func (s *shared) ruleOf(sender *Rule) Rule {
	r := *sender
	r.Sampled = false // a grant serves many calls, and each will finish
	if r.epoch = -s.offset; s.rate != (step.Rate{}) {
		r.Rate, r.overridden = s.rate, true
	}
	return r
}

// grant takes permits for a call, and for as many of those behind it as there is room for.
func (s *shared) grant(r *Rule, process, now int64, request *step.Request) {
	s.withdraw(process)
	ask, answer := request.Ask, &request.Answer
	reserved := s.reserved(claimOf(process, now, request))
	horizon := now + min(request.Ahead, maxAhead)
	for calls := min(1+request.More/ask.Cost, maxGrants); calls > 0; calls-- {
		verdict, ticket := s.take(r, s.clock, ask, reserved)
		if verdict.Outcome == step.TooLarge {
			answer.Verdict = verdict
			return
		}
		if !verdict.Allowed() && !ask.Peek && s.clock+verdict.Wait <= horizon {
			s.clock += verdict.Wait
			verdict, ticket = s.take(r, s.clock, ask, reserved)
		}
		if !verdict.Allowed() {
			if verdict.Wait += s.clock - now; len(answer.Grants) == 0 {
				answer.Verdict = verdict
			}
			if request.Claims {
				s.claim(process, now, min(verdict.Wait, step.PollEvery), (calls-1)*ask.Cost, request)
			}
			return
		}
		answer.Verdict = verdict
		if n := len(answer.Grants); n > 0 && answer.Grants[n-1].Ticket.At == ticket.At {
			answer.Grants[n-1].Permits += ask.Cost
			continue
		}
		// Another process may have moved the clock ahead. A call that cannot wait goes that much early.
		answer.Grants = append(answer.Grants, step.Grant{Permits: ask.Cost, Wait: min(s.clock, horizon) - now, Ticket: ticket})
	}
}

// A claim is the place of the first call that waits in one process. Against lower
// priorities it also holds more, the permits of the calls behind that one.
type claim struct{ process, priority, since, cost, more, until int64 }

func claimOf(process, now int64, request *step.Request) claim {
	return claim{process: process, priority: int64(request.Ask.Priority), since: now - request.Waited, cost: min(request.Ask.Cost, maxCost)}
}

func (c claim) compare(other claim) int {
	return cmp.Or(cmp.Compare(other.priority, c.priority), cmp.Compare(c.since, other.since))
}

func (s *shared) claim(process, now, wait, more int64, request *step.Request) {
	s.withdraw(process)
	c := claimOf(process, now, request)
	c.more, c.until = min(more, maxCost), now+wait+step.ClaimLife
	s.claims = append(s.claims, c)
	slices.SortStableFunc(s.claims, claim.compare)
	s.claims = s.claims[:min(len(s.claims), maxClaims)]
}

func (s *shared) withdraw(process int64) {
	s.claims = slices.DeleteFunc(s.claims, func(c claim) bool { return c.process == process })
}

// reserved returns the permits of the claims that go before c.
func (s *shared) reserved(c claim) (permits int64) {
	for _, other := range s.claims {
		if other.compare(c) < 0 {
			permits += other.cost
		}
		if other.priority > c.priority {
			permits += other.more
		}
	}
	return permits
}

// wholeShare is a share of 1.
const wholeShare = 1 << 12

// An outageShare is the part of a key that one process may use if Redis goes out of reach.
// It holds until the end of the term after the one in which it was given.
type outageShare struct{ term, share int64 }

// shares sums up the shares of this term and the last. Each process remembers its own,
// so the sums take the same room for any number of processes.
type shares struct {
	term    int64
	given   [2]int64
	holders [2]int64
}

func shareTerm(r *Rule) int64 { return min(max(r.Period, 10*second), minute) }

// renew swaps a share for an equal one, or for as much of one as others have left.
func (s *shares) renew(old outageShare, now, length int64) outageShare {
	switch term := now / length; term - s.term {
	case 0:
	case 1:
		*s = shares{term, [2]int64{0, s.given[0]}, [2]int64{0, s.holders[0]}}
	default:
		*s = shares{term: term}
	}
	if age := s.term - old.term; age == 0 || age == 1 {
		s.given[age], s.holders[age] = max(s.given[age]-old.share, 0), max(s.holders[age]-1, 0)
	}
	s.holders[0]++
	share := max(min(wholeShare/max(s.holders[0]+s.holders[1], 1), wholeShare-s.given[0]-s.given[1]), 0)
	s.given[0] += share
	return outageShare{s.term, share}
}

// narrow turns the fleet's state into that of one process with the given share.
func (s *state) narrow(share float64) {
	// Running totals are scaled, so that rounding does not add up.
	var total, scaled int64
	for i, e := range s.window.entries {
		total += e.permits
		s.window.entries[i].permits = span(float64(total)*share) - scaled
		scaled += s.window.entries[i].permits
	}
	s.window.used = scaled
	s.bucket.used *= share
	s.pace.ceiling *= share
	s.pace.plateau *= share
	s.pace.start = s.pace.spent
	// The server's count stays whole, as replies renew it. But this process will not see
	// the others' calls return, so they are taken off it now.
	if p := &s.report; p.expires != 0 && p.remaining > 0 && !p.isBucket() {
		p.remaining, p.counted, p.missed = max(p.remaining-p.unseen(&s.traffic), 0), s.traffic.sent, 0
	}
}
