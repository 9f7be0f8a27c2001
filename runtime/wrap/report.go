package wrap

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/failure"
	"github.com/retrygen/retrygen/runtime/retry"
)

// A reporter turns what the engine tells it into the events of one method.
type reporter struct {
	to             *Observer
	method, member string
	storeDown      *atomic.Bool // the wrapper's, so that a change is reported once
}

// newReporter returns nil if there is no observer.
func (b *Builder) newReporter(m *method, to *Observer, member string) call.Observer {
	if to == nil {
		return nil
	}
	return &reporter{to, b.name + "." + m.name, member, b.storeDown}
}

func (r *reporter) Start(ctx context.Context, queued bool) context.Context {
	if r.to.Start == nil {
		return ctx
	}
	return r.to.Start(ctx, StartEvent{Method: r.method, Queued: queued})
}

func (r *reporter) Admitted(ctx context.Context, d freq.Decision, err error) {
	if (d.Outage && !d.ForeignKey || d.Mode == freq.Cluster) && r.storeDown.CompareAndSwap(!d.Outage, d.Outage) {
		emit(ctx, r.to.Store, StoreEvent{Method: r.method, Reachable: !d.Outage})
	}
	if refusal, ok := errors.AsType[*freq.LimitError](err); ok {
		emit(ctx, r.to.Refusal, RefusalEvent{
			Method: r.method, Member: r.member, Rule: refusal.Rule, Banned: refusal.Banned, RetryAfter: refusal.RetryAfter,
		})
	} else if d.Wait > 0 {
		emit(ctx, r.to.Wait, WaitEvent{Method: r.method, Member: r.member, Reason: WaitLimit, Duration: d.Wait})
	}
}

func (r *reporter) Attempted(ctx context.Context, a call.Attempt, took time.Duration) {
	if r.to.Attempt != nil {
		r.to.Attempt(ctx, AttemptEvent{Method: r.method, Member: r.member, Number: a.Number, Duration: took, Failure: failureOf(&a)})
	}
}

func (r *reporter) Waiting(ctx context.Context, wait time.Duration, why call.WaitReason) {
	reason := [...]WaitReason{call.ForBackoff: WaitBackoff, call.ForHint: WaitRetryAfter, call.ForPoll: WaitPoll}[why]
	emit(ctx, r.to.Wait, WaitEvent{Method: r.method, Member: r.member, Reason: reason, Duration: wait})
}

func (r *reporter) BreakerEntered(ctx context.Context, state call.BreakerState) {
	emit(ctx, r.to.Breaker, BreakerEvent{Method: r.method, Member: r.member, State: retry.BreakerState(state)})
}

func (r *reporter) Hedging(ctx context.Context, delay time.Duration) {
	emit(ctx, r.to.Hedge, HedgeEvent{Method: r.method, Member: r.member, Delay: delay})
}

func (r *reporter) FallingBack(ctx context.Context, last call.Attempt, stop error) {
	emit(ctx, r.to.Fallback, FallbackEvent{Method: r.method, Outcome: outcomeOf(&call.End{Last: last, Stop: stop})})
}

func (r *reporter) End(ctx context.Context, end call.End) {
	if r.to.End != nil {
		r.to.End(ctx, EndEvent{
			Method: r.method, Member: end.Last.Member, Queued: end.Queued, Outcome: outcomeOf(&end),
			Attempts: end.Last.Number, Duration: end.Duration, Failure: failureOf(&end.Last),
		})
	}
}

func (r *reporter) Queue(ctx context.Context, id, change string, attempts int) {
	emit(ctx, r.to.Queue, QueueEvent{Method: r.method, ID: id, Change: QueueChange(change), Attempts: attempts})
}

// outcomes has the outcome for each reason to stop. A reason may match several, and
// the first says most.
var outcomes = []struct {
	reason  error
	outcome Outcome
}{
	{call.ErrBefore, BeforeFailed},
	{context.Canceled, Canceled},
	{call.ErrPending, Pending},
	{freq.ErrLimited, Limited},
	{context.DeadlineExceeded, OutOfTime},
	{call.ErrExhausted, Exhausted},
	{call.ErrRetryAfterTooLong, RetryAfterTooLong},
	{call.ErrNotReplayable, NotReplayable},
	{call.ErrMaybeDone, MaybeDone},
	{call.ErrBudget, BudgetSpent},
	{call.ErrBreakerOpen, BreakerOpen},
	{call.ErrPanicked, Panicked},
	{call.ErrQueue, NotStarted},
}

func outcomeOf(end *call.End) Outcome {
	switch {
	case end.Rescheduled:
		return Rescheduled
	case end.Stop == nil && end.Last.Err == nil:
		return Succeeded
	case end.Stop == nil:
		return Failed
	}
	for _, each := range outcomes {
		if errors.Is(end.Stop, each.reason) {
			return each.outcome
		}
	}
	return BadCharge
}

func failureOf(a *call.Attempt) Failure {
	if a.Err == nil {
		return Failure{}
	}
	return Failure{Err: a.Err, ErrorType: errorType(a), Status: a.Status, RetryAfter: a.RetryAfter, Throttled: a.Throttled}
}

func errorType(a *call.Attempt) string {
	switch {
	case a.Status != 0:
		return strconv.Itoa(a.Status)
	case failure.Read(a.Err).Final: // its chain may be unsafe to walk
	case failure.Connect(a.Err):
		return "connect"
	case a.TimedOut || failure.Timeout(a.Err):
		return "timeout"
	case failure.IO(a.Err):
		return "io"
	}
	return typeName(a.Err)
}

// typeName looks through the marks that package retry puts on errors.
func typeName(err error) string {
	switch mark := err.(type) { //nolint:errorlint // only the outermost matters
	case *failure.Hint:
		return typeName(mark.Err)
	case *failure.Permanent:
		return typeName(mark.Err)
	}
	return reflect.TypeOf(err).String()
}
