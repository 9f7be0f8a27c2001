package boltqueue

import (
	"bytes"
	"context"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
)

// recheck is how soon a reserved entry is worth another look.
const recheck = time.Second

// Watch implements [durable.Engine]. It allows one runner for each name.
func (e *Engine) Watch(ctx context.Context, names []string, wake func(string, durable.Lane, time.Time)) error {
	if err := e.startWatching(names, wake); err != nil {
		return err
	}
	defer e.stopWatching(names)
	for _, name := range names {
		if err := e.wakeLanes(name); err != nil {
			return err
		}
	}
	select {
	case <-ctx.Done():
	case <-e.life.Done():
	}
	return e.report(context.Cause(e.life))
}

func (e *Engine) startWatching(names []string, wake func(string, durable.Lane, time.Time)) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range names {
		if e.method(idOfName(name)).wake != nil {
			return fmt.Errorf("boltqueue: another runner is already running %q on this engine", name)
		}
	}
	for _, name := range names {
		e.method(idOfName(name)).wake = wake
	}
	return nil
}

func (e *Engine) stopWatching(names []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range names {
		e.method(idOfName(name)).wake = nil
	}
}

// wakeLanes wakes each lane of name, reading only the first key of each.
func (e *Engine) wakeLanes(name string) error {
	id := idOfName(name)
	wake := e.lookUp(id).wake
	if wake == nil {
		return nil
	}
	return e.view(context.Background(), func(tx *bolt.Tx) error {
		c, prefix := tx.Bucket(lanesBucket).Cursor(), idKey(id)
		for key, _ := c.Seek(prefix); bytes.HasPrefix(key, prefix); {
			first := parseLaneKey(key)
			if first.due != never {
				wake(name, first.lane, first.dueTime())
			}
			key, _ = c.Seek(header{name: id, lane: first.lane, due: never, id: -1}.laneKey()) // past the lane's last key
		}
		for h := range unindexed(tx) {
			if h.name == id && h.due != never {
				wake(name, h.lane, h.dueTime())
			}
		}
		return nil
	})
}

// Take implements [durable.Engine]. Only this process has the file, so a reservation is a mark
// in memory, and a crash leaves nothing to recover.
func (e *Engine) Take(ctx context.Context, name string, lane durable.Lane) (taken durable.Entry, next time.Time, err error) {
	id := idOfName(name)
	if e.lookUp(id).paused {
		return taken, next, nil
	}
	// The lock covers the whole read, or an entry could be deleted and released in the middle of it.
	e.reserving.Lock()
	defer e.reserving.Unlock()
	err = e.view(ctx, func(tx *bolt.Tx) (err error) {
		now := time.Now()
		for listed := range laneOf(tx, id, lane) {
			switch due := listed.dueTime(); {
			case due.IsZero():
				return nil
			case e.reserved[listed.id]:
				next = now.Add(recheck)
			case taken.ID == 0 && !due.After(now):
				if taken, err = e.getListed(tx, listed); err != nil {
					return err
				}
			default:
				if next.IsZero() || due.Before(next) {
					next = due
				}
				return nil
			}
		}
		return nil
	})
	if err != nil {
		return durable.Entry{}, time.Time{}, err
	}
	if taken.ID != 0 {
		e.reserved[taken.ID] = true
	}
	return taken, next, nil
}

// Release implements [durable.Engine].
func (e *Engine) Release(_ context.Context, id durable.ID) error {
	e.reserving.Lock()
	defer e.reserving.Unlock()
	delete(e.reserved, id)
	return nil
}

// Peek implements [durable.Engine].
func (e *Engine) Peek(ctx context.Context, name string, lane durable.Lane, limit int) (entries []durable.Entry, err error) {
	err = e.view(ctx, func(tx *bolt.Tx) error {
		for listed := range laneOf(tx, idOfName(name), lane) {
			if len(entries) >= limit {
				break
			}
			entry, err := e.getListed(tx, listed)
			if err != nil {
				return err
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

// getListed fails only if the file was damaged after Open checked it.
func (e *Engine) getListed(tx *bolt.Tx, listed header) (durable.Entry, error) {
	entry, h := e.get(tx, listed.id)
	if !h.samePlace(listed) {
		return durable.Entry{}, damaged("call %d is not what the index says", listed.id)
	}
	return entry, nil
}
