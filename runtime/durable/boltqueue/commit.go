package boltqueue

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

// maxListedPages is how many free pages are worth listing in each commit. Listing more would make
// draining a long queue quadratic. After a crash, bbolt finds them by a scan.
const maxListedPages = 256

// A change is one caller's part of a commit.
type change struct {
	apply func(*writeTx) error // may run twice
	err   error
	done  chan struct{}
}

// A writeTx is a transaction that changes the file, and what is to follow in memory if it commits.
type writeTx struct {
	*bolt.Tx
	engine         *Engine
	entries, lanes *bolt.Bucket
	state          fileState
	added, removed []header
	then           []func() // run under the engine's lock
	grown          int64    // by about how many bytes
	closing        bool
}

// write returns once apply is on disk. Callers take turns to commit whatever is waiting, so
// a lone caller waits for no timer, and those that arrive during one sync share the next.
// A write that has begun is seen through, so that an ended context means nothing was stored.
func (e *Engine) write(ctx context.Context, apply func(*writeTx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := &change{apply: apply, done: make(chan struct{})}
	e.mu.Lock()
	e.waiting = append(e.waiting, c)
	e.mu.Unlock()

	select {
	case <-c.done:
	case e.committing <- struct{}{}:
		e.mu.Lock()
		batch := e.waiting
		e.waiting = nil
		e.mu.Unlock()
		if len(batch) > 0 {
			e.commit(batch)
		}
		<-e.committing
	}
	return c.err
}

func (e *Engine) commit(batch []*change) {
	err := e.report(e.update(func(tx *writeTx) error {
		for _, c := range batch {
			if err := c.apply(tx); err != nil {
				return err
			}
		}
		return nil
	}))
	for i, c := range batch {
		if err != nil && len(batch) > 1 {
			// On a full disk, new calls must not take down the changes that make room.
			e.commit(batch[i : i+1])
			continue
		}
		c.err = err
		close(c.done)
	}
}

// update commits one transaction. It does not use bbolt's Update, which answers a panic by
// scanning the damaged file in a goroutine where no one can recover.
func (e *Engine) update(apply func(*writeTx) error) error {
	if err := context.Cause(e.life); err != nil {
		return err
	}
	inner, err := e.db.Begin(true)
	if err != nil {
		return err
	}
	defer inner.Rollback() //nolint:errcheck // it does nothing after a commit
	tx := &writeTx{Tx: inner, engine: e}
	if err := guard(func() error { return tx.run(apply) }); err != nil {
		return err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, fn := range tx.then {
		fn()
	}
	for _, h := range tx.removed {
		e.method(h.name).calls[h.status]--
	}
	for _, h := range tx.added {
		m := e.method(h.name)
		if m.calls[h.status]++; m.wake != nil && h.due != never {
			m.wake(m.name, h.lane, h.dueTime())
		}
	}
	return nil
}

func (tx *writeTx) run(apply func(*writeTx) error) error {
	tx.entries, tx.lanes = tx.Bucket(entriesBucket), tx.Bucket(lanesBucket)
	tx.entries.FillPercent, tx.lanes.FillPercent = fillPercent, fillPercent
	tx.state = readState(tx.Tx)
	if err := apply(tx); err != nil {
		return err
	}
	if tx.entries.Sequence()-uint64(tx.state.indexed) > maxUnindexed {
		if err := tx.index(); err != nil {
			return err
		}
	}
	stats := tx.DB().Stats()
	tx.state.entries += int64(len(tx.added) - len(tx.removed))
	tx.state.listsFree = tx.closing || stats.FreePageN+stats.PendingPageN <= maxListedPages
	if err := tx.state.put(tx.Tx); err != nil {
		return err
	}
	tx.DB().NoFreelistSync = !tx.state.listsFree
	return tx.Commit()
}

func (e *Engine) view(ctx context.Context, fn func(*bolt.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return e.report(guard(func() error { return e.db.View(fn) }))
}

// report prepares an error for the caller. Damage also ends the engine's life, which stops
// the runner and refuses further writes.
func (e *Engine) report(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrDamaged) {
		e.end(err)
	}
	return fmt.Errorf("boltqueue: %w", err)
}

// guard returns as an error the panic, or the memory fault, with which bbolt meets a bad page.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = damaged("%v", p)
		}
	}()
	return fn()
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
