package durable

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/retry"
)

const (
	firstJitter  = 100 * time.Millisecond
	maxDoublings = 9 // to about a minute
)

// terms keep a worker from waiting for a permit, except for the last moment of a hold.
func (t *turn) terms() freq.Terms {
	if t.visit.paced {
		return freq.Terms{Wait: lastMoment, Abort: t.stopping.Done()}
	}
	return freq.Terms{Wait: freq.NoWait}
}

// followRates has the holds of a method ask again when a rule is changed, until ctx ends.
func (b *backlog) followRates(ctx context.Context, name string, plan *call.Plan) {
	if plan == nil {
		return
	}
	for _, member := range plan.Members {
		if member.Gate == nil {
			continue
		}
		context.AfterFunc(ctx, member.Gate.OnChange(func(rule, key string) {
			b.mu.Lock()
			defer b.mu.Unlock()
			if key == "" {
				b.askSome(b.methods[name], math.MaxInt)
				return
			}
			rule = storedName(plan, rule)
			if b.askAgain(causeOf(rule, key, "")); member.Account != nil {
				b.askAgain(causeOf(rule, key, member.Account.Name))
			}
		}))
	}
}

// waitFor ends the turn of a call that was not admitted, by naming the hold for its lane.
func (t *turn) waitFor(plan *call.Plan, callTurn *call.Turn) {
	if errors.Is(callTurn.Refusal, freq.ErrCost) { // the rule has shrunk since
		t.setAside(callTurn.Refusal)
		return
	}
	t.refusal = &refusal{possible: t.possibleCauses(plan), wait: callTurn.Wait, deadline: t.Deadline}
	limited, ok := errors.AsType[*freq.LimitError](callTurn.Refusal)
	switch {
	case ok && limited.Err != nil && callTurn.Wait == 0: // the limiter itself has no room, for any key
		t.refusal.cause = causeOf("//limiter", limited.Rule, "")
	case ok:
		rule := storedName(plan, limited.Rule)
		t.refusal.cause = causeOf(rule, t.Charges[rule].Key(), t.Account)
		if t.visit.overdue && t.Charges[rule].Cost() > 1 && !limited.Paused && !limited.Banned && limited.Err == nil {
			t.stepAside()
		}
	case errors.Is(callTurn.Refusal, retry.ErrBudget):
		t.refusal.cause = t.budgetCause()
	default:
		t.refusal.cause = t.breakerCause(plan)
	}
}

// stepAside sends the call to the back of its lane, and the lane to the back of its hold.
func (t *turn) stepAside() {
	t.refusal, t.entry.Due = nil, dueNow()
	t.insist(t.update)
}

// storedName returns the name under which a call stores its charge for a rule. The two differ
// for a quota in a pool, whose name includes the account.
func storedName(plan *call.Plan, rule string) string {
	for _, member := range plan.Members {
		if i := slices.IndexFunc(member.Rules, func(r freq.Rule) bool { return r.Name == rule }); i >= 0 {
			return plan.RuleNames[i]
		}
	}
	return rule
}

func (t *turn) budgetCause() cause { return causeOf("//budget", t.entry.Name, "") }

func (t *turn) breakerCause(plan *call.Plan) cause {
	return causeOf("//breaker "+t.entry.Name, t.Charges[plan.BreakerCharge()].Key(), t.Account)
}

// possibleCauses returns what could refuse the call, and so any other of its lane.
func (t *turn) possibleCauses(plan *call.Plan) []cause {
	causes := append(t.ruleCauses(plan, t.Account), t.breakerCause(plan))
	if t.Last != nil {
		causes = append(causes, t.budgetCause())
	}
	return causes
}

// relievedCauses returns what the end of the call's attempt may have opened: it frees inflight
// permits, and may give back some of its cost, repay the budget or close a breaker.
func (t *turn) relievedCauses(plan *call.Plan) []cause {
	causes := append(t.ruleCauses(plan, ""), t.budgetCause(), t.breakerCause(plan))
	if t.Account != "" {
		causes = append(causes, t.ruleCauses(plan, t.Account)...)
	}
	return causes
}

func (t *turn) ruleCauses(plan *call.Plan, account string) []cause {
	causes := make([]cause, 0, len(plan.RuleNames)+2) // with room for the breaker and the budget
	for _, rule := range plan.RuleNames {
		causes = append(causes, causeOf(rule, t.Charges[rule].Key(), account))
	}
	return causes
}

// putOff ends the turn of a call whose attempt did not count: shutdown cut it short, or a
// wrapper inside the method refused it. What that wrapper goes by is unknown, so the lane goes
// on, and such calls come back at random times lest all be woken for each permit.
func (t *turn) putOff(callTurn *call.Turn) {
	if t.stopping.Err() != nil {
		t.release(t.entry.Due)
		return
	}
	wait := max(callTurn.Wait, callTurn.Wait+rand.N(firstJitter<<min(uint(t.Refusals), maxDoublings))) // max: the sum may overflow
	if !t.Deadline.IsZero() {
		wait = min(wait, time.Until(t.Deadline))
	}
	t.Refusals++
	t.reschedule(dueIn(wait))
}
