package boltqueue

import (
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
)

var _ durable.Engine = (*Engine)(nil)

// Add implements [durable.Engine].
func (e *Engine) Add(ctx context.Context, entry durable.Entry) (durable.ID, error) {
	err := e.write(ctx, func(tx *writeTx) error {
		if err := tx.makeRoom(headerSize+laneKeySize+len(entry.Data), leaveAll); err != nil {
			return err
		}
		id, err := tx.entries.NextSequence()
		if err != nil {
			return err
		}
		entry.ID, entry.Revision = durable.ID(id), 0
		_, err = tx.put(entry)
		return err
	})
	if err != nil {
		return 0, err
	}
	return entry.ID, nil
}

// Update implements [durable.Engine].
func (e *Engine) Update(ctx context.Context, entry durable.Entry) error {
	return e.replace(ctx, entry, func(tx *writeTx, old header) error {
		if growth := headerSize + len(entry.Data) - valueSize(tx.entries, idKey(entry.ID)); growth > smallGrowth {
			if err := tx.makeRoom(growth, leaveHalf); err != nil {
				return err
			}
		}
		next := entry
		next.Revision++
		h, err := tx.put(next)
		if err != nil || h.samePlace(old) {
			return err
		}
		return errors.Join(tx.lanes.Delete(old.laneKey()), tx.lanes.Put(h.laneKey(), nil))
	})
}

// Delete implements [durable.Engine].
func (e *Engine) Delete(ctx context.Context, entry durable.Entry) error {
	return e.replace(ctx, entry, func(tx *writeTx, old header) error {
		if err := tx.lanes.Delete(old.laneKey()); err != nil {
			return err
		}
		if err := deletePieces(tx.entries, idKey(old.id), 0); err != nil {
			return err
		}
		return tx.entries.Delete(idKey(old.id))
	})
}

// replace applies then to the stored entry, provided that it is still at entry's revision.
func (e *Engine) replace(ctx context.Context, entry durable.Entry, then func(*writeTx, header) error) error {
	var current bool
	err := e.write(ctx, func(tx *writeTx) error {
		value := tx.entries.Get(idKey(entry.ID))
		old := decodeHeader(entry.ID, value)
		if current = value != nil && old.revision == entry.Revision; !current {
			return nil // an error would undo the other changes in the commit
		}
		if entry.ID > tx.state.indexed {
			if err := tx.index(); err != nil {
				return err
			}
		}
		tx.removed = append(tx.removed, old)
		return then(tx, old)
	})
	if err == nil && !current {
		return durable.ErrConflict
	}
	return err
}

// put stores an entry, and leaves the index as it is.
func (tx *writeTx) put(entry durable.Entry) (header, error) {
	h := headerOf(entry)
	tx.added = append(tx.added, h)
	if m := tx.engine.lookUp(h.name); m.name != entry.Name {
		if err := tx.putName(entry.Name, tx.paused(h.name)); err != nil {
			return h, err
		}
	}
	return h, putValue(tx.entries, idKey(h.id), h.encode(), entry.Data)
}

// List implements [durable.Engine].
func (e *Engine) List(ctx context.Context, from durable.ID, limit int) (entries []durable.Entry, err error) {
	err = e.view(ctx, func(tx *bolt.Tx) error {
		for h := range headers(tx, max(from, 0)) {
			if len(entries) >= limit {
				break
			}
			entry, _ := e.get(tx, h.id)
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

func (e *Engine) get(tx *bolt.Tx, id durable.ID) (durable.Entry, header) {
	value := getValue(tx.Bucket(entriesBucket), idKey(id))
	h := decodeHeader(id, value)
	name := e.lookUp(h.name).name
	if name == "" { // the commit that first stored it may not have reached memory yet
		name, _ = readName(tx, h.name)
	}
	return durable.Entry{
		ID: id, Name: name, Lane: h.lane, Status: statuses[h.status],
		Data: value[min(headerSize, len(value)):], Due: h.dueTime(), Revision: h.revision,
	}, h
}
