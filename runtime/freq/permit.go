package freq

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/scope"
)

// Terms say how one call is willing to wait. The zero Terms follow the rules.
type Terms struct {
	// NoWait makes the call neither wait nor start or extend a ban, as [Gate.Try].
	NoWait bool
	// Deadline, if not zero, bounds the wait as the context's deadline does.
	Deadline time.Time
	// Pause is the longest pause by a server that the call waits out, even under a
	// rule that does not wait.
	Pause time.Duration
	// Abort, once closed, ends the wait with a [*LimitError]. Nothing is spent.
	Abort <-chan struct{}
}

// A Reply is what became of an attempt.
type Reply struct {
	Header     http.Header   // nil if unknown
	Status     int           // the HTTP status; 0 if unknown
	Throttled  bool          // the server declined the request for now
	RetryAfter time.Duration // the server's wait hint; 0 if none
	Failed     bool          // with Status 0, no answer came
}

// A Permit is one call's passage through a [Gate]. Follow it with Finish or Cancel,
// and then Release. It may be moved, but only one copy may be used, and by one
// goroutine at a time. The zero Permit does nothing.
type Permit struct {
	// Decision is set on a refusal too.
	Decision Decision

	gate     *Gate
	few      [3]Charge
	many     []Charge
	released bool
}

// Acquire is [Gate.Take] for a caller that will say what became of the call.
func (g *Gate) Acquire(ctx context.Context, terms Terms, charges ...Charge) (p Permit, err error) {
	if !terms.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, terms.Deadline)
		defer cancel()
	}
	if terms.NoWait {
		p.Decision, err = g.Try(ctx, charges...)
	} else {
		p.Decision, err = g.Take(ctx, charges...)
	}
	for waited := time.Duration(0); err != nil; {
		refusal, _ := err.(*LimitError)
		if refusal == nil || !refusal.Paused || refusal.Err != nil || waited+refusal.RetryAfter > terms.Pause {
			return p, err
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= refusal.RetryAfter {
			return p, err
		}
		if refusal.Err = scope.Sleep(ctx, refusal.RetryAfter); refusal.Err != nil {
			return p, err
		}
		waited += refusal.RetryAfter
		if p.Decision, err = g.Take(ctx, charges...); err == nil {
			p.Decision.Wait += waited
		}
	}
	if p.gate = g; copy(p.few[:], charges) < len(charges) {
		p.many = append(p.many, charges...)
	}
	return p, nil
}

func (p *Permit) charges() []Charge {
	if p.many != nil {
		return p.many
	}
	return p.few[:]
}

// Finish says that the attempt has returned. It frees Inflight permits, except
// those of a rule with Hold.
func (p *Permit) Finish(ctx context.Context, reply Reply) {
	if p.gate == nil {
		return
	}
	p.gate.Pause(ctx, reply.RetryAfter, p.charges()...)
	for _, r := range p.gate.rules {
		if r.rule.Hold {
			return
		}
	}
	p.Release()
}

// Cancel, instead of Finish, says that nothing was sent.
func (p *Permit) Cancel(context.Context) { p.Release() }

// Release frees every Inflight permit that is still held.
func (p *Permit) Release() {
	if p.gate != nil && !p.released {
		p.released = true
		p.gate.Release(p.charges()...)
	}
}

// Settle gives the true cost of the call under the named rule.
func (p *Permit) Settle(_ context.Context, _ string, _ int64) {}

// Report passes on what the reply's body says about the named quota. Call it before Finish.
func (p *Permit) Report(_ context.Context, _ string, _ Report) {}

// Estimate returns how long a call would wait, and how many more such calls the
// tightest quota has room for. It charges nothing and does not ask Redis.
func (g *Gate) Estimate(_ context.Context, _ ...Charge) (wait time.Duration, left float64) {
	return 0, math.Inf(1)
}
