package durable

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"
)

var (
	// ErrNotFound means that no stored call has the ID. A call that succeeded is not kept.
	ErrNotFound = errors.New("no such call")
	// ErrStatus means that a call's [Status] does not allow what was asked.
	ErrStatus = errors.New("wrong status")
	// ErrCanceled is the error that the callback of a canceled call gets.
	ErrCanceled = errors.New("durable: the call was canceled")
)

// Status says where a stored call stands.
type Status string

// The statuses of a stored call.
const (
	// Pending calls wait for their due time, for their rules, or for a runner that has their method.
	Pending Status = "pending"
	// Running calls are with a worker, or were when its process died.
	Running Status = "running"
	// Canceled calls wait for their callback, and are then removed.
	Canceled Status = "canceled"
	// Failed calls have ended in failure and had their callback.
	Failed Status = "failed"
	// SetAside calls cannot go on, for the reason in [Info.Reason].
	SetAside Status = "set aside"
)

// Info describes a stored call. Of a damaged call only ID, Name, Status and Reason are known.
type Info struct {
	ID       ID
	Name     string // the stable name of its method
	Status   Status
	Args     json.RawMessage
	Key      string // the idempotency key
	Attempts int
	Due      time.Time // zero for a call that is Failed or SetAside
	Err      error     // the outcome's error, else the last attempt's, as far as it could be stored
	Reason   string    // why it is SetAside, or cannot be read
}

const pageSize = 64

// List yields the stored calls, oldest first, reading a few at a time. The loop's body may
// change them. An error ends the sequence.
func (r *Runner) List(ctx context.Context) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		for from := ID(0); ; {
			page, err := r.engine.List(ctx, from, pageSize)
			if err != nil {
				yield(Info{}, err)
				return
			}
			for _, entry := range page {
				if !yield(describe(entry), nil) {
					return
				}
				from = entry.ID + 1
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// Get describes one stored call.
func (r *Runner) Get(ctx context.Context, id ID) (Info, error) {
	entry, err := r.entry(ctx, id)
	if err != nil {
		return Info{}, fmt.Errorf("durable: get call %d: %w", id, err)
	}
	return describe(entry), nil
}

// Cancel stops a [Pending] call from making any more attempts. Its callback gets [ErrCanceled].
func (r *Runner) Cancel(ctx context.Context, id ID) error {
	return r.change(ctx, "cancel", id, []Status{Pending}, func(entry Entry) error {
		return r.revive(ctx, entry, func(rec *record) error {
			if rec.Outcome != nil {
				return fmt.Errorf("%w: it has ended, and only its callback is pending", ErrStatus)
			}
			rec.Outcome = &outcome{Canceled: true}
			return nil
		})
	})
}

// Rerun makes a call pending again, with the same idempotency key. A [Failed] call starts
// afresh, with all its attempts and time. One that is [SetAside] carries on where it stopped,
// which may be at its callback.
func (r *Runner) Rerun(ctx context.Context, id ID) error {
	return r.change(ctx, "rerun", id, []Status{Failed, SetAside}, func(entry Entry) error {
		return r.revive(ctx, entry, func(rec *record) error {
			if entry.Name == "" { // the engine has lost it
				return errDamaged
			}
			if rec.Aside != "" || rec.Outcome == nil || !rec.Outcome.Failed {
				rec.Aside, rec.Crashes = "", 0
				return nil
			}
			afresh := progress{Key: rec.Key, Start: time.Now(), Charges: rec.Charges, Context: rec.Context, Account: rec.Account}
			if !rec.Deadline.IsZero() {
				afresh.Deadline = afresh.Start.Add(rec.Deadline.Sub(rec.Start))
			}
			rec.progress, rec.result = afresh, nil
			return nil
		})
	})
}

// RunNow makes a [Pending] call due now, without its backoff, and lets it pass the backlog of
// its key. Its rules still apply, and so does a pause.
func (r *Runner) RunNow(ctx context.Context, id ID) error {
	return r.change(ctx, "run", id, []Status{Pending}, func(entry Entry) error {
		rec, err := decodeRecord(entry.Data)
		if err != nil {
			return err
		}
		entry.Lane, entry.Due = rec.lane(true), dueNow()
		return r.engine.Update(ctx, entry)
	})
}

// Delete removes a call that is [Failed], [SetAside] or [Canceled], with no further callback.
func (r *Runner) Delete(ctx context.Context, id ID) error {
	return r.change(ctx, "delete", id, []Status{Failed, SetAside, Canceled}, func(entry Entry) error {
		return r.engine.Delete(ctx, entry)
	})
}

// change applies write to a call in one of the allowed statuses, and looks again if a worker
// gets there first.
func (r *Runner) change(ctx context.Context, verb string, id ID, allowed []Status, write func(Entry) error) error {
	for {
		entry, err := r.entry(ctx, id)
		if err == nil {
			if slices.Contains(allowed, entry.Status) {
				err = write(entry)
			} else {
				err = fmt.Errorf("%w: it is %s", ErrStatus, entry.Status)
			}
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, ErrConflict) {
			return fmt.Errorf("durable: %s call %d: %w", verb, id, err)
		}
	}
}

// revive edits a call and makes it due now.
func (r *Runner) revive(ctx context.Context, entry Entry, edit func(*record) error) error {
	rec, err := decodeRecord(entry.Data)
	if err != nil {
		return err
	}
	if err := edit(&rec); err != nil {
		return err
	}
	if err := rec.store(&entry, Pending, dueNow()); err != nil {
		return err
	}
	return r.engine.Update(ctx, entry)
}

func (r *Runner) entry(ctx context.Context, id ID) (Entry, error) {
	page, err := r.engine.List(ctx, id, 1)
	if err != nil {
		return Entry{}, err
	}
	if len(page) == 0 || page[0].ID != id {
		return Entry{}, ErrNotFound
	}
	return page[0], nil
}

func describe(entry Entry) Info {
	info := Info{ID: entry.ID, Name: entry.Name, Status: entry.Status}
	if entry.Status != Failed {
		info.Due = entry.Due
	}
	rec, err := decodeRecord(entry.Data)
	if err != nil {
		info.Reason = err.Error()
		return info
	}
	info.Args, info.Key, info.Attempts = rec.args.json, rec.Key, rec.Attempts
	info.Err, info.Reason = rec.Last.restore(), rec.Aside
	if rec.Outcome != nil {
		info.Err = cmp.Or(rec.Outcome.err(rec.Attempts), info.Err)
	}
	if entry.Status == SetAside && rec.Aside == "" { // by the engine, not by us
		info.Reason = errDamaged.Error()
	}
	return info
}
