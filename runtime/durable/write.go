package durable

import (
	"context"
	"errors"
	"time"
)

const (
	writeTimeout = 30 * time.Second
	writePause   = time.Second // between tries of a write that failed

	cannotStore = "retrygen: cannot store a queued call's progress; trying again"
)

func (t *turn) save(ctx context.Context) (err error) {
	if t.entry.Data, err = t.encode(); err != nil {
		return err
	}
	return t.update(ctx)
}

func (t *turn) update(ctx context.Context) error {
	err := t.runner.engine.Update(ctx, t.entry)
	if err == nil {
		t.entry.Revision++
	}
	return err
}

// try makes a write even during shutdown, when calls have to be put back.
func (t *turn) try(write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), writeTimeout)
	defer cancel()
	return write(ctx)
}

// insist repeats a write while the disk is full or the database away, since giving up would
// repeat the attempt. It reports whether the write was made.
func (t *turn) insist(write func(context.Context) error) bool {
	for first := true; ; first = false {
		err := t.try(write)
		if err == nil || errors.Is(err, ErrConflict) {
			return err == nil
		}
		if first {
			t.log(cannotStore, err)
		}
		if !sleep(t.ctx, writePause) {
			return false
		}
	}
}
