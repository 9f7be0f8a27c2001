package boltqueue

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
)

// maxUnindexed is how many new entries may be missing from the index of lanes. Adding them
// together spares most commits the index's pages, and readers find them by their IDs.
const maxUnindexed = 32

// headers yields the header of each entry whose ID is at least from.
func headers(tx *bolt.Tx, from durable.ID) iter.Seq[header] {
	return func(yield func(header) bool) {
		c := tx.Bucket(entriesBucket).Cursor()
		for key, value := c.Seek(idKey(from)); key != nil; {
			switch {
			case len(key) != idSize: // the pieces of a long value
				key, value = c.Seek(idKey(parseID(key) + 1))
			case yield(decodeHeader(parseID(key), value)):
				key, value = c.Next()
			default:
				return
			}
		}
	}
}

func unindexed(tx *bolt.Tx) iter.Seq[header] { return headers(tx, readState(tx).indexed+1) }

// laneOf yields the entries of a lane, by due time and then ID.
func laneOf(tx *bolt.Tx, name nameID, lane durable.Lane) iter.Seq[header] {
	var newest []header
	for h := range unindexed(tx) {
		if h.name == name && h.lane == lane {
			newest = append(newest, h)
		}
	}
	slices.SortStableFunc(newest, func(a, b header) int { return cmp.Compare(a.due, b.due) })

	return func(yield func(header) bool) {
		c, prefix := tx.Bucket(lanesBucket).Cursor(), header{name: name, lane: lane}.laneKey()[:laneSize]
		for key, _ := c.Seek(prefix); bytes.HasPrefix(key, prefix) || len(newest) > 0; {
			var h header
			if !bytes.HasPrefix(key, prefix) || len(newest) > 0 && newest[0].due < parseLaneKey(key).due {
				h, newest = newest[0], newest[1:]
			} else {
				h = parseLaneKey(key)
				key, _ = c.Next()
			}
			if !yield(h) {
				return
			}
		}
	}
}

// index adds the missing entries to the index: all of them, unless it is being made anew.
func (tx *writeTx) index() error {
	left := batchCalls + len(tx.added)
	for h := range headers(tx.Tx, tx.state.indexed+1) {
		tx.state.indexed = h.id
		left--
		if err := tx.lanes.Put(h.laneKey(), nil); err != nil || left == 0 {
			return err
		}
	}
	return nil
}

func (tx *writeTx) dropIndex() (err error) {
	if err := tx.DeleteBucket(lanesBucket); err != nil {
		return err
	}
	tx.state.indexed = 0
	tx.lanes, err = tx.CreateBucket(lanesBucket)
	return err
}

// finishIndex completes an index that was dropped, by this Open or by one that was cut short.
func (e *Engine) finishIndex() error {
	return e.updateWhile((*writeTx).index, func(tx *bolt.Tx) bool {
		missing := 0
		for range unindexed(tx) {
			if missing++; missing > maxUnindexed {
				return true
			}
		}
		return false
	})
}
