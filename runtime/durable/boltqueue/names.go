package boltqueue

import (
	"context"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
)

// A method is what the engine keeps in memory about one name.
type method struct {
	name   string
	paused bool
	calls  [len(statuses)]int
	wake   func(string, durable.Lane, time.Time) // nil unless a runner is watching
}

// method returns the one for id, which it adds if need be. The caller holds e.mu.
func (e *Engine) method(id nameID) *method {
	if e.methods[id] == nil {
		e.methods[id] = new(method)
	}
	return e.methods[id]
}

// lookUp returns a copy of the method for id. Its name is empty until that has been stored.
func (e *Engine) lookUp(id nameID) method {
	e.mu.Lock()
	defer e.mu.Unlock()
	return *e.method(id)
}

// Counts implements [durable.Engine].
func (e *Engine) Counts(context.Context) (counts []durable.Count, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, m := range e.methods {
		count := durable.Count{Name: m.name, Paused: m.paused, Calls: map[durable.Status]int{}}
		for i, n := range m.calls {
			if n > 0 {
				count.Calls[statuses[i]] = n
			}
		}
		if count.Paused || len(count.Calls) > 0 {
			counts = append(counts, count)
		}
	}
	return counts, e.report(context.Cause(e.life))
}

// SetPaused implements [durable.Engine].
func (e *Engine) SetPaused(ctx context.Context, name string, paused bool) error {
	if err := e.write(ctx, func(tx *writeTx) error { return tx.putName(name, paused) }); err != nil || paused {
		return err
	}
	return e.wakeLanes(name)
}

func (tx *writeTx) putName(name string, paused bool) error {
	id := idOfName(name)
	tx.then = append(tx.then, func() {
		m := tx.engine.method(id)
		m.name, m.paused = name, paused
	})
	return putValue(tx.Bucket(namesBucket), idKey(id), []byte{flagByte(paused)}, []byte(name))
}

func (tx *writeTx) paused(id nameID) bool {
	_, paused := readName(tx.Tx, id)
	return paused
}

func readName(tx *bolt.Tx, id nameID) (name string, paused bool) {
	value := getValue(tx.Bucket(namesBucket), idKey(id))
	if len(value) == 0 {
		return "", false
	}
	return string(value[1:]), value[0] == flagByte(true)
}
