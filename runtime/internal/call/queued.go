package call

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// A Queued is the side of a durable method that package durable drives.
type Queued[T any] struct {
	runner Runner[T]
	name   string
}

// QueuedOf returns that side of r.
func QueuedOf[T any](r *Runner[T]) *Queued[T] {
	return &Queued[T]{Runner[T]{plan: r.queued, readers: r.readers}, r.plan.Name}
}

// Plan returns how the queued calls are made, or nil if the method is not durable.
func (q *Queued[T]) Plan() *Plan { return q.runner.plan }

// A Turn is one chance for a queued call to make its next attempt. The queue does
// the waiting between turns.
type Turn struct {
	State
	// Charges are as [Queued.Accept] returned them. A rule with none takes the zero Charge.
	Charges map[string]freq.Charge
	// Terms say how long the attempt may wait for its permit.
	Terms freq.Terms
	// Quiet keeps the turn from the observer if it is refused, as the call has been before.
	Quiet bool
	// Ready, unless nil, is called once the attempt has been admitted and before it is
	// sent. If the process dies from then on, the call must stay with account, unless
	// that is empty. An error is the turn's Refusal.
	Ready func(account string) error

	// Done says that the call is over, and FellBack that its fallback gave the outcome.
	Done, FellBack bool
	// Wait, unless Done, is the time until the next turn is worth taking.
	Wait time.Duration
	// Refusal, unless nil, is why the turn used no attempt: the budget, a breaker, a
	// rule or a nested wrapper refused, or the context ended. Of the State, only the
	// Account may then have changed.
	Refusal error
}

// Accept fixes what a queued call keeps for life: its state, which always has an
// idempotency key, and its charges by name. It refuses charges that could never pass.
func (q *Queued[T]) Accept(ctx context.Context, charges []freq.Charge) (State, map[string]freq.Charge, error) {
	if q.runner.plan == nil {
		return State{}, nil, fmt.Errorf("%s is not durable", q.name)
	}
	return q.runner.plan.accept(ctx, charges)
}

// Take takes a turn. The outcome counts only if that ends the call. Fallback may be nil.
func (q *Queued[T]) Take(ctx context.Context, turn *Turn, fn func(context.Context) (T, error), fallback func(context.Context, error) (T, error)) (outcome Result[T]) {
	c := q.runner.plan.openTurn(ctx, turn)
	q.runner.run(c, &outcome.Value, fn, fallback, nil)
	outcome.Err, outcome.Attempts = c.err, c.Attempts
	return outcome
}

func (p *Plan) accept(ctx context.Context, charges []freq.Charge) (state State, byName map[string]freq.Charge, err error) {
	for _, m := range p.Members { // one member that could take the call is enough
		if m.Gate == nil {
			err = nil
		} else {
			err = m.Gate.Check(charges[:min(len(charges), len(p.RuleNames))]...)
		}
		if err == nil {
			break
		}
	}
	if err != nil {
		return State{}, nil, err
	}
	byName = make(map[string]freq.Charge, len(charges))
	for i, charge := range charges {
		if i < len(p.RuleNames) && p.Members[0].Gate == nil { // the limits are lifted
			continue
		}
		if _, err := keyOf(charge); err != nil {
			return State{}, nil, err
		}
		byName[p.chargeName(i)] = charge
	}
	if state.Key = scope.ForCall(ctx).Key; state.Key == "" {
		state.Key = newKey()
	}
	state.Start, state.Deadline = p.Policy.span()
	return state, byName, nil
}

// chargeName returns the name under which a queued call stores its ith charge. Those
// after the rules' are the keys of the breaker and of each schedule.
func (p *Plan) chargeName(i int) string {
	if i < len(p.RuleNames) {
		return p.RuleNames[i]
	}
	return "//retry:" + strconv.Itoa(i-len(p.RuleNames))
}

// BreakerCharge returns the name under which a queued call stores its breaker's key.
func (p *Plan) BreakerCharge() string { return p.chargeName(len(p.RuleNames)) }

func (p *Plan) openTurn(ctx context.Context, turn *Turn) *call {
	turn.Done, turn.FellBack, turn.Wait, turn.Refusal = false, false, 0, nil
	c := &call{State: turn.State, plan: p, ctx: freq.WithPriority(ctx, freq.Low), turn: turn}
	charges := make([]freq.Charge, len(p.RuleNames)+1+len(p.Policy.Schedules))
	for i := range charges {
		charges[i] = turn.Charges[p.chargeName(i)]
	}
	c.charges.set(charges)
	c.last.discarded, c.polled = true, c.Polls > 0
	return c
}

func (c *call) isQuiet() bool { return c.turn != nil && c.turn.Quiet }

// takeTurn is [call.loop] for one attempt, and without the sleep.
func (c *call) takeTurn(t *task) (stop error) {
	turn := c.turn
	switch {
	case !c.Deadline.IsZero() && time.Until(c.Deadline) <= 0:
		return c.endQueued(t, ErrDeadline)
	case !slices.ContainsFunc(c.plan.Members, c.mayUse):
		return c.endQueued(t, fmt.Errorf("%w, on account %q, which the pool no longer has", ErrMaybeDone, c.Account))
	}
	if turn.Refusal = c.attemptQueued(t); turn.Refusal != nil {
		turn.Account = c.Account
		return turn.Refusal
	}
	if !c.wantsAnother() {
		return c.endQueued(t, nil)
	}
	if turn.Wait, stop = c.decide(); stop == nil {
		stop = c.prepareNext(t, turn.Wait)
	}
	if stop != nil && c.ctx.Err() == nil {
		return c.endQueued(t, stop)
	}
	c.discard(t)
	turn.State = c.State
	return nil
}

func (c *call) attemptQueued(t *task) (refusal error) {
	if c.turn.Wait = c.payForRetry(); c.turn.Wait > 0 {
		return ErrBudget
	}
	if refusal = c.attempt(t); refusal != nil {
		c.turn.Wait = c.plan.Policy.Errors.BreakerWait(refusal)
		if limited, ok := errors.AsType[*freq.LimitError](refusal); ok {
			c.turn.Wait = limited.RetryAfter
		}
		return refusal
	}
	if ended := scope.Ended(c.ctx); c.Err != nil && ended != nil { // the queue is shutting down
		c.discard(t)
		return ended
	}
	return nil
}

func (c *call) endQueued(t *task, stop error) error {
	c.reportStart()
	stop = c.end(t, stop)
	c.turn.State, c.turn.Done, c.turn.Wait = c.State, true, 0
	return stop
}
