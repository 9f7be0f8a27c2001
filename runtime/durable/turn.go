package durable

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/scope"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

// newerPause is how long it is before a call in a newer format is offered again.
const newerPause = 30 * time.Second

// A turn is one worker's time with one call. Each of its writes is conditional on the one
// before, so a worker that has been overtaken changes nothing.
type turn struct {
	record
	runner   *Runner
	handler  Registrant
	visit    *visit
	entry    Entry
	next     time.Time       // when the rest of the lane is due
	stopping context.Context // ends when shutdown begins
	ctx      context.Context // ends when the grace is over

	running bool     // the call is stored as running
	refusal *refusal // why it has to wait instead, with nothing written
}

// work takes the first call of a lane, and gives it a turn.
func (r *Runner) work(stopping context.Context, v *visit) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stopping))
	defer cancel()
	defer context.AfterFunc(stopping, func() {
		sleep(ctx, r.grace)
		cancel()
	})()

	t := &turn{runner: r, handler: r.handlers[v.method.name], visit: v, stopping: stopping, ctx: ctx}
	if !t.take() {
		v.leave(nil, t.next)
		return
	}
	if err := catch(func() error { t.run(); return nil }); err != nil {
		t.setAside(err)
	}
	t.insist(func(ctx context.Context) error { return r.engine.Release(ctx, t.entry.ID) })
	v.leave(t.refusal, t.next)
	v.wake(t.entry.Name, t.entry.Lane, t.entry.Due)
}

func (t *turn) take() bool {
	name := t.visit.method.name
	err := t.try(func(ctx context.Context) (err error) {
		t.entry, t.next, err = t.runner.engine.Take(ctx, name, t.visit.id)
		return err
	})
	if logged := t.runner.cannotTake.Swap(err != nil); err != nil {
		if !logged {
			t.runner.logger.ErrorContext(t.ctx, "retrygen: cannot read queued calls; trying again", "name", name, "error", errorText(err))
		}
		sleep(t.stopping, writePause) // on the worker, so that other lanes do not all try meanwhile
		t.next = dueNow()
	}
	return err == nil && t.entry.ID != 0
}

func (t *turn) run() {
	var err error
	t.record, err = decodeRecord(t.entry.Data)
	alone := t.Crashes > 0 && t.Crashes >= min(aloneAfter, t.runner.maxCrashes-1)
	switch {
	case t.entry.Status == Failed:
		t.expire()
	case errors.Is(err, errNewer): // another process may be able to read it
		t.entry.Due = dueIn(newerPause)
		t.insist(t.update)
	case err != nil:
		t.place(&t.entry, SetAside, time.Time{})
		if t.insist(t.update) {
			t.announceAside(err)
		}
	case t.Crashes >= t.runner.maxCrashes:
		t.setAside(fmt.Errorf("it was in flight at %d crashes in a row", t.Crashes))
	case t.entry.Status == Running: // its process died, so it moves to a lane of calls that have seen a crash
		t.place(&t.entry, Pending, t.entry.Due)
		t.insist(t.update)
	case alone && !t.visit.beginAlone():
		t.refusal = &refusal{cause: causeAlone, wait: maxAlone}
	default:
		if restore := t.runner.restoreContext; restore != nil && len(t.Context) > 0 {
			t.ctx = restore(t.ctx, t.Context)
		}
		t.handler.work(t)
	}
}

// expire deletes a failed call that has been kept for long enough.
func (t *turn) expire() {
	if end := t.entry.Due.Add(t.runner.retention); time.Until(end) > 0 {
		t.next, t.entry.Due = end, end // those behind it failed later
	} else {
		t.delete()
	}
}

// markRunning stores that the call is running, before the method or its callback does, so that a crash is
// counted against it. The lane is then free for another worker.
func (t *turn) markRunning() error {
	t.visit.pass(t.next)
	if t.visit.alone {
		if t.visit.clearTheWay(t.stopping); t.stopping.Err() != nil {
			return t.stopping.Err()
		}
	}
	t.Crashes++
	t.entry.Status = Running
	// This write is tried only once, as the permit would go stale while it was repeated.
	err := t.try(t.save)
	if t.running = err == nil; errors.Is(err, ErrConflict) {
		// It may have been canceled just now, and then its new lane has to be woken after the release.
		if changed, err := t.runner.entry(t.ctx, t.entry.ID); err == nil {
			t.entry = changed
		}
	} else if err != nil {
		t.log(cannotStore, err)
		sleep(t.stopping, writePause)
	}
	return err
}

// store ends the turn, leaving the call with a status and a due time.
func (t *turn) store(status Status, due time.Time) bool {
	t.Crashes = 0
	t.place(&t.entry, status, due)
	return t.insist(func(ctx context.Context) error {
		err := t.save(ctx)
		if err != nil && !errors.Is(err, ErrConflict) && t.Last != nil && status == Pending {
			// On a full disk there may be no room for the error's text, and the call can do without.
			last := t.Last
			t.Last = &storedError{Text: "not stored", Status: last.Status}
			err, t.Last = t.save(ctx), last
		}
		return err
	})
}

// release ends the turn, leaving the call pending.
func (t *turn) release(due time.Time) bool { return t.store(Pending, due) }

func (t *turn) delete() bool {
	t.entry.Due = time.Time{}
	return t.insist(func(ctx context.Context) error { return t.runner.engine.Delete(ctx, t.entry) })
}

func (t *turn) remove(why wrap.QueueChange) {
	if t.delete() {
		t.report(why)
	}
}

func (t *turn) setAside(reason error) {
	t.Aside = errorText(reason)
	if t.store(SetAside, time.Time{}) {
		t.announceAside(reason)
	}
}

func (t *turn) announceAside(reason error) {
	t.log("retrygen: a queued call was set aside", reason)
	t.report(wrap.QueueSetAside)
}

func (t *turn) report(change wrap.QueueChange) {
	t.handler.report(t.ctx, change, t.entry.ID, t.Attempts)
}

func (t *turn) reschedule(due time.Time) {
	if t.release(due) {
		t.report(wrap.QueueRescheduled)
	}
}

func (t *turn) log(message string, err error) {
	t.runner.logger.ErrorContext(t.ctx, message, "name", t.entry.Name, "id", int64(t.entry.ID), "error", errorText(err))
}

// catch returns a panic as an error: on a worker, there is no caller for it to reach.
func catch(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = &retry.PanicError{Value: p, Stack: debug.Stack()}
		}
	}()
	return fn()
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool { return scope.Sleep(ctx, d) == nil }

func dueNow() time.Time { return time.Now().Truncate(time.Microsecond) }

// dueIn rounds up, as a retry must not come before the server said.
func dueIn(wait time.Duration) time.Time {
	return time.Now().Add(wait).Add(time.Microsecond - 1).Truncate(time.Microsecond)
}
