package boltqueue

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
)

// Format 1 had these buckets, with 0 for the due time never:
//
//	calls       id:8 -> revision:8 due:8 len(name):2 name data
//	due/<name>  due:8 id:8 -> nothing
var (
	oldCallsBucket = []byte("calls")
	oldDuePrefix   = []byte("due/")
)

const oldHeaderSize = 8 + 8 + 2

// The most that one transaction moves, which bounds the memory and the spare disk that it needs.
const (
	batchCalls = 2000
	batchBytes = 4 << 20
)

// createBuckets makes a fresh file, or one in format 1, into one in today's format that has no
// entries yet. From then on, a release that knows only format 1 refuses it.
func (e *Engine) createBuckets() error {
	tx, err := e.db.Begin(true)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	if tx.Bucket(entriesBucket) != nil {
		return nil
	}
	for _, name := range [][]byte{metaBucket, namesBucket, entriesBucket, lanesBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	if old := tx.Bucket(oldCallsBucket); old != nil {
		if err := tx.Bucket(entriesBucket).SetSequence(old.Sequence()); err != nil {
			return err
		}
	}
	if err := tx.Bucket(metaBucket).Put(versionKey, []byte(strconv.Itoa(fileVersion))); err != nil {
		return err
	}
	if err := (fileState{}).put(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// migrate moves the calls of format 1 into entries. Each call is in exactly one of the two
// buckets after every commit, so the next Open carries on from wherever a crash stopped it.
func (e *Engine) migrate() error {
	return e.updateWhile((*writeTx).migrateBatch, func(tx *bolt.Tx) bool { return tx.Bucket(oldCallsBucket) != nil })
}

// updateWhile commits one batch after another for as long as the work is unfinished.
func (e *Engine) updateWhile(batch func(*writeTx) error, unfinished func(*bolt.Tx) bool) error {
	for {
		var more bool
		if err := e.db.View(func(tx *bolt.Tx) error { more = unfinished(tx); return nil }); err != nil || !more {
			return err
		}
		if err := e.update(batch); err != nil {
			return err
		}
	}
}

func (tx *writeTx) migrateBatch() error {
	old := tx.Bucket(oldCallsBucket)
	c := old.Cursor()
	size := 0
	for key, value := c.First(); key != nil && len(tx.added) < batchCalls && size < batchBytes; key, value = c.Next() {
		size += len(value)
		if _, err := tx.put(durable.Upgrade(decodeOld(tx.Tx, key, value))); err != nil {
			return err
		}
	}
	for _, h := range tx.added {
		if err := old.Delete(idKey(h.id)); err != nil {
			return err
		}
	}
	if len(tx.added) > 0 {
		return nil
	}
	for _, name := range append(oldDueBuckets(tx.Tx), oldCallsBucket) {
		if err := tx.DeleteBucket(name); err != nil {
			return err
		}
	}
	return nil
}

// decodeOld reads an entry of format 1. If it is cut short, or its due bucket does not list it,
// it is left with no due time, so that [durable.Upgrade] sets it aside.
func decodeOld(tx *bolt.Tx, key, value []byte) durable.Entry {
	e := durable.Entry{ID: parseID(key), Data: value}
	if len(value) < oldHeaderSize {
		return e
	}
	end := oldHeaderSize + int(bigEndian.Uint16(value[16:]))
	if end > len(value) {
		return e
	}
	e.Revision, e.Name, e.Data = int64(bigEndian.Uint64(value)), string(value[oldHeaderSize:end]), value[end:]
	due := value[8:16]
	if listed := tx.Bucket(slices.Concat(oldDuePrefix, []byte(e.Name))); listed != nil && listed.Get(slices.Concat(due, key)) != nil {
		e.Due = time.UnixMicro(int64(bigEndian.Uint64(due)))
	}
	return e
}

func oldDueBuckets(tx *bolt.Tx) (names [][]byte) {
	c := tx.Cursor()
	for name, _ := c.Seek(oldDuePrefix); bytes.HasPrefix(name, oldDuePrefix); name, _ = c.Next() {
		names = append(names, bytes.Clone(name))
	}
	return names
}

// checkOldIndex looks for calls that a file in format 1 has lost.
func checkOldIndex(tx *bolt.Tx) error {
	calls := tx.Bucket(oldCallsBucket)
	for _, name := range oldDueBuckets(tx) {
		err := tx.Bucket(name).ForEach(func(key, _ []byte) error {
			if len(key) != 8+idSize || calls.Get(key[8:]) == nil {
				return damaged("a call that is due is missing")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
