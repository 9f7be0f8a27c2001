package call

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"reflect"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/replay"
)

// Hedge is [Runner.Call] for a method that may have two attempts under way, each
// with arguments of its own. A is a struct. It is an entry point of its own because
// its goroutines move fn to the heap.
func Hedge[A, T any](ctx context.Context, r *Runner[T], args A, fn func(context.Context, A) (T, error), fallback func(context.Context, A, error) (T, error), charges []freq.Charge) (value T, err error) {
	var c call
	r.open(ctx, &c, charges)
	runHedged(r, &c, &value, args, fn, fallback)
	return value, c.err
}

// GoHedge is [Hedge] in a goroutine of its own.
func GoHedge[A, T any](ctx context.Context, r *Runner[T], args A, fn func(context.Context, A) (T, error), fallback func(context.Context, A, error) (T, error), charges []freq.Charge) *Future[T] {
	return start(ctx, r, charges, func(c *call, value *T) { runHedged(r, c, value, args, fn, fallback) })
}

func runHedged[A, T any](r *Runner[T], c *call, value *T, args A, fn func(context.Context, A) (T, error), fallback func(context.Context, A, error) (T, error)) {
	policy, req := r.plan.Policy, requestIn(reflect.ValueOf(args))
	h := &hedged[A, T]{runner: r, fn: fn, args: args, idempotent: policy.Idempotent || isSafeMethod(req)}
	safe := policy.Hedges() && (h.idempotent || policy.Keyed || hasIdempotencyKey(req))
	if safe {
		h.fork, safe = replay.Fork(&h.args)
	}
	alone := func(ctx context.Context) (T, error) { return fn(ctx, h.args) }
	var instead func(context.Context, error) (T, error)
	if fallback != nil {
		instead = func(ctx context.Context, err error) (T, error) { return fallback(ctx, h.args, err) }
	}
	if !safe {
		c.streams = replay.Open([]replay.Arg{replay.NewArg("args", &h.args)}, policy.Replay)
		r.run(c, value, alone, instead, nil)
		return
	}
	r.run(c, value, alone, instead, func(c call, a admission) (call, error) {
		winner := h.race(&c, &a)
		*value = winner.value
		return winner.call, winner.refusal
	})
}

// requestIn returns the *http.Request among the fields of args, or nil.
func requestIn(args reflect.Value) *http.Request {
	for _, field := range args.Fields() {
		if req, ok := reflect.TypeAssert[*http.Request](field); ok {
			return req
		}
	}
	return nil
}

// hedged is what the attempts of one hedged call share.
type hedged[A, T any] struct {
	runner     *Runner[T]
	fn         func(context.Context, A) (T, error)
	args       A
	fork       *replay.Forked[A] // nil if attempts cannot write to args
	idempotent bool
}

// A racer is one of two attempts that may be under way together. It works on a copy
// of the call.
type racer[A, T any] struct {
	call      call
	admission admission
	args      A
	ownArgs   bool // args are a copy, not the caller's
	link      *bodyLink
	done      chan struct{}

	value    T
	refusal  error
	returned bool
	panicked any
}

// race makes one attempt, and a second beside it if the first is slow. It returns
// the first to succeed, or one of two that fail.
func (h *hedged[A, T]) race(c *call, a *admission) *racer[A, T] {
	hedger := c.plan.hedger
	delay, began := hedger.begin(c.Attempts == 0), time.Now()
	first := h.start(c, a)
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-first.done:
		if first.won() {
			hedger.learn(time.Since(began), false)
		}
		return h.finish(c, first)
	case <-timer.C:
		hedger.learn(delay, true)
	}

	second := h.hedge(c, first, delay)
	if second == nil {
		<-first.done
		return h.finish(c, first)
	}
	winner, loser := first, second
	select {
	case <-first.done:
	case <-second.done:
		winner, loser = second, first
	}
	if winner.returned && !winner.won() {
		<-loser.done
		if loser.won() || !loser.returned {
			winner, loser = loser, winner
		} else {
			winner, loser = joinFailures(first, second)
		}
	}
	winner.call.Attempts, winner.call.hedges = c.Attempts+2, c.hedges+1
	h.dismiss(loser)
	return h.finish(c, winner)
}

// joinFailures returns the failure that the call goes on from, which then also knows
// what the other found. It is the first's, unless only the hedge's forbids a retry. A
// 409 does not count as that: it is how a server says that a key is still in use.
func joinFailures[A, T any](first, second *racer[A, T]) (kept, dropped *racer[A, T]) {
	kept, dropped = first, second
	if last := &second.call.last; first.call.last.match != noMatch && last.match == noMatch &&
		last.kind == failed && last.Status != http.StatusConflict {
		kept, dropped = second, first
	}
	c, other := &kept.call, &dropped.call.last
	if c.Account = cmp.Or(c.Account, dropped.call.Account); other.member == c.last.member {
		c.last.RetryAfter, c.last.Hinted = max(c.last.RetryAfter, other.RetryAfter), c.last.Hinted || other.Hinted
	} else if other.member != nil {
		c.markTried(other.member, time.Now().Add(other.RetryAfter))
	}
	return kept, dropped
}

func (r *racer[A, T]) won() bool { return r.returned && r.refusal == nil && r.call.Err == nil }

// hedge starts the second attempt, if the budget and some member allow it at once.
func (h *hedged[A, T]) hedge(c *call, first *racer[A, T], delay time.Duration) *racer[A, T] {
	if c.ctx.Err() != nil || !c.plan.hedger.spend(1) {
		return nil
	}
	next := *c
	next.Attempts++
	var a admission
	var refusal error
	if slow := first.admission.member; c.plan.pooled {
		if next.markTried(slow, time.Time{}); !h.idempotent {
			next.Account = slow.Account.Name
		}
		var first vacancy
		first, refusal = next.tryMembers(&a)
		refusal, next.Account = cmp.Or(first.refusal, refusal), c.Account
	} else {
		refusal = next.enter(c.ctx, &a, slow, &freq.Terms{Wait: freq.NoWait})
	}
	if refusal != nil {
		c.plan.hedger.spend(-1)
		return nil
	}
	second := h.start(&next, &a)
	if o := a.member.Observer; o != nil {
		o.Hedging(c.ctx, delay)
	}
	return second
}

func (h *hedged[A, T]) start(c *call, a *admission) *racer[A, T] {
	r := &racer[A, T]{call: *c, admission: *a, args: h.args, done: make(chan struct{})}
	if r.ownArgs = h.fork != nil && c.Attempts > 0; r.ownArgs {
		r.args = h.fork.Copy()
	}
	r.call.entry, r.call.racing = fromAdmission, &r.admission
	r.call.ctx, r.link = newBodyContext(c.ctx)
	go func() {
		defer close(r.done)
		defer func() {
			if r.panicked = recover(); r.panicked != nil {
				// The caller may have gone, and if not, it gets the value without this stack.
				slog.ErrorContext(r.call.ctx, "retrygen: an attempt of a hedged call panicked",
					"method", r.call.plan.Name, "panic", r.panicked, "stack", string(debug.Stack()))
			}
		}()
		h.runner.run(&r.call, &r.value, func(ctx context.Context) (T, error) { return h.fn(ctx, r.args) }, nil, nil)
		r.refusal, r.returned = r.call.err, true
	}()
	return r
}

// dismiss cancels the loser and closes its result. The call waits for that only if
// the loser could still touch what belongs to the caller.
func (h *hedged[A, T]) dismiss(loser *racer[A, T]) {
	loser.link.close()
	if h.fork != nil && (!loser.ownArgs || h.fork.Shares()) {
		<-loser.done
	}
	if shape := h.runner.plan.shape; shape.HasBody() {
		go func() {
			<-loser.done
			shape.Discard(&loser.value)
		}()
	}
}

// finish makes the winner's copy of the call fit to go on with.
func (h *hedged[A, T]) finish(c *call, winner *racer[A, T]) *racer[A, T] {
	shape := c.plan.shape
	winner.link.closeWithBody(func(release func()) bool {
		return winner.returned && shape.HasBody() && shape.OnClose(&winner.value, release)
	})
	if !winner.returned {
		if shape.HasBody() {
			shape.Discard(&winner.value)
		}
		if winner.panicked == nil {
			runtime.Goexit()
		}
		panic(winner.panicked)
	}
	if winner.ownArgs {
		h.fork.Adopt(winner.args)
	}
	won := &winner.call
	won.ctx, won.entry, won.racing, won.err = c.ctx, c.entry, nil, nil
	return winner
}
