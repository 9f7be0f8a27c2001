package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/internal/call"
	"github.com/retrygen/retrygen/runtime/internal/result"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// maxKeyLen is far more than any server takes in a header.
const maxKeyLen = 1 << 20

// A Call is a queued call, as its callback sees it.
type Call[A any] struct {
	ID   ID
	Args A
	Key  string // the idempotency key
}

// A Handler queues and runs the calls of one method, which takes the arguments in the struct
// A and returns a T. Generated code makes it.
type Handler[A, T any] struct {
	name     string
	method   *call.Queued[T]
	attempt  func(context.Context, A) (T, error)
	fallback func(context.Context, A, error) (T, error)
	callback func(context.Context, Call[A], retry.Result[T]) error
	args     codec[A]
	results  codec[T]
	runner   *Runner
}

// NewHandler returns a handler for [Runner.Register]. Calls are stored under name. The
// callback may be nil.
func NewHandler[A, T any](
	name string,
	method *wrap.Method[T],
	attempt func(context.Context, A) (T, error),
	callback func(context.Context, Call[A], retry.Result[T]) error,
) *Handler[A, T] {
	return &Handler[A, T]{name: name, method: call.QueuedOf((*call.Runner[T])(method)), attempt: attempt, callback: callback, args: newCodec[A](), results: newCodec[T]()}
}

// WithFallback has fn give the outcome of a call that gives up, and returns h. Call it before
// [Runner.Register].
func (h *Handler[A, T]) WithFallback(fn func(context.Context, A, error) (T, error)) *Handler[A, T] {
	h.fallback = fn
	return h
}

func (h *Handler[A, T]) stableName() string { return h.name }

func (h *Handler[A, T]) bind(r *Runner) { h.runner = r }

func (h *Handler[A, T]) plan() *call.Plan { return h.method.Plan() }

func (h *Handler[A, T]) report(ctx context.Context, change wrap.QueueChange, id ID, attempts int) {
	if plan := h.plan(); plan != nil && plan.Observer != nil {
		plan.Observer.Queue(ctx, strconv.FormatInt(int64(id), 10), string(change), attempts)
	}
}

// Enqueue accepts a call, which is on stable storage when it returns. Of ctx, the call keeps
// an idempotency key, and what [WithContextCarrier] saves.
func (h *Handler[A, T]) Enqueue(ctx context.Context, args A, charges ...freq.Charge) (ID, error) {
	id, err := h.enqueue(ctx, args, charges)
	if err != nil {
		return 0, fmt.Errorf("durable: queue %s: %w", h.name, err)
	}
	h.report(ctx, wrap.QueueAccepted, id, 0)
	return id, nil
}

func (h *Handler[A, T]) enqueue(ctx context.Context, args A, charges []freq.Charge) (ID, error) {
	if h.runner == nil {
		return 0, errors.New("the handler is not registered")
	}
	state, stored, err := h.method.Accept(ctx, charges)
	if err != nil {
		return 0, err
	}
	if len(state.Key) > maxKeyLen {
		return 0, fmt.Errorf("the idempotency key is %w: want at most %d bytes, got %d", ErrTooLarge, maxKeyLen, len(state.Key))
	}
	if !utf8.ValidString(state.Key) {
		return 0, fmt.Errorf("the idempotency key %w", ErrNotStorable)
	}
	rec := record{progress: progress{Key: state.Key, Start: state.Start, Deadline: state.Deadline, Charges: stored}}
	if rec.args, err = h.args.store(args, h.runner.maxSize); err != nil {
		return 0, fmt.Errorf("arguments: %w", err)
	}
	return h.runner.add(ctx, h.name, &rec)
}

// work gives a call its turn. Nothing is written, and its arguments are not decoded, until the
// call has been admitted or has ended.
func (h *Handler[A, T]) work(t *turn) {
	var args A
	begin := sync.OnceValue(func() (err error) {
		if err = t.markRunning(); err != nil {
			return err
		}
		if args, err = h.args.load(t.args); err != nil {
			t.setAside(fmt.Errorf("the stored arguments no longer fit: %w", err))
		}
		return err
	})
	if t.Outcome != nil {
		if begin() == nil {
			h.resume(t, args)
		}
		return
	}

	callTurn := call.Turn{State: t.state(), Charges: t.Charges, Terms: t.terms(), Quiet: t.visit.paced}
	res := h.takeTurn(t, &callTurn, &args, begin)
	if callTurn.Refusal != nil && !t.visit.passed {
		t.waitFor(h.plan(), &callTurn)
		return
	}
	if t.running {
		t.visit.finished(t.relievedCauses(h.plan()))
	}
	if begin() != nil {
		return
	}
	// A success stays with its account too, as it is sent again if its outcome is lost.
	if succeeded := callTurn.Done && callTurn.Err == nil; !succeeded {
		t.Account = callTurn.Account
	}
	if callTurn.Refusal != nil {
		t.putOff(&callTurn)
		return
	}
	if callTurn.FellBack && res.Err != nil && t.ctx.Err() != nil { // shutdown cut the fallback short
		t.release(t.entry.Due)
		return
	}
	if t.advance(callTurn.State); !callTurn.Done {
		t.reschedule(dueIn(callTurn.Wait))
		return
	}
	if shape := result.Of[T](); shape.HasBody() {
		defer shape.Discard(&res.Value)
	}
	ended := newOutcome(res.Err, res.Err != nil || callTurn.Err != nil && !callTurn.FellBack)
	if h.callback == nil || h.checkpoint(t, ended, res) {
		h.finish(t, args, ended, res)
	}
}

// takeTurn makes one attempt, unless that is refused. Begin fills in args.
func (h *Handler[A, T]) takeTurn(t *turn, callTurn *call.Turn, args *A, begin func() error) retry.Result[T] {
	callTurn.Ready = func(account string) error {
		t.Account = cmp.Or(t.Account, account)
		return begin()
	}
	attempt := func(ctx context.Context) (T, error) {
		return catchFinal(func() (T, error) { return h.attempt(ctx, *args) })
	}
	var fallback func(context.Context, error) (T, error)
	if h.fallback != nil {
		fallback = func(ctx context.Context, cause error) (zero T, _ error) {
			if err := begin(); err != nil {
				return zero, err
			}
			return catchFinal(func() (T, error) { return h.fallback(ctx, *args, cause) })
		}
	}
	return retry.Result[T](h.method.Take(t.ctx, callTurn, attempt, fallback))
}

// catchFinal returns a panic as an error that ends the call.
func catchFinal[T any](fn func() (T, error)) (value T, err error) {
	if panicked := catch(func() error { value, err = fn(); return nil }); panicked != nil {
		err = retry.Permanent(panicked)
	}
	return value, err
}

// checkpoint stores the outcome before the callback, so that trouble there does not resend the
// call. A success whose result cannot be stored is left to be made again. It reports whether
// the call is still ours.
func (h *Handler[A, T]) checkpoint(t *turn, ended *outcome, res retry.Result[T]) bool {
	if stored, err := h.results.store(res.Value, t.runner.maxSize); err == nil {
		t.Outcome, t.result = ended, &stored
	} else if res.Err != nil {
		t.Outcome = ended
	}
	// Any other failure is no reason to hold back the callback.
	return !errors.Is(t.try(t.save), ErrConflict)
}

// resume finishes a call whose outcome was stored.
func (h *Handler[A, T]) resume(t *turn, args A) {
	res := retry.Result[T]{Err: t.Outcome.err(t.Attempts), Attempts: t.Attempts}
	if t.result != nil {
		var err error
		if res.Value, err = h.results.load(*t.result); err != nil {
			t.setAside(fmt.Errorf("the stored result no longer fits: %w", err))
			return
		}
	}
	h.finish(t, args, t.Outcome, res)
}

// finish runs the callback, and then removes the call or keeps it as failed.
func (h *Handler[A, T]) finish(t *turn, args A, ended *outcome, res retry.Result[T]) {
	var err error
	if h.callback != nil {
		err = catch(func() error { return h.callback(t.ctx, Call[A]{ID: t.entry.ID, Args: args, Key: t.Key}, res) })
	}
	switch {
	case err != nil && t.ctx.Err() != nil:
		t.release(t.entry.Due)
	case err != nil:
		t.setAside(fmt.Errorf("its callback failed: %w", err))
	case ended.Failed:
		t.Outcome, t.result = ended, nil
		if t.store(Failed, dueNow()) {
			t.report(wrap.QueueFailed)
		}
	case ended.Canceled:
		t.remove(wrap.QueueCanceled)
	default:
		t.remove(wrap.QueueSucceeded)
	}
}
