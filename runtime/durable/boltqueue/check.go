package boltqueue

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"strconv"

	bolt "go.etcd.io/bbolt"

	"github.com/retrygen/retrygen/runtime/durable"
)

func checkVersion(tx *bolt.Tx) error {
	meta := tx.Bucket(metaBucket)
	switch {
	case meta == nil && tx.Bucket(entriesBucket) != nil && tx.Bucket(lanesBucket) != nil:
		return damaged("its version is missing")
	case meta == nil:
		return ErrNotQueue
	}
	version, _ := strconv.Atoi(string(meta.Get(versionKey)))
	switch {
	case version > fileVersion:
		return fmt.Errorf("%w: it has format %d, and this release reads format %d", ErrNewer, version, fileVersion)
	case version == 1 && tx.Bucket(oldCallsBucket) != nil:
		return checkOldIndex(tx)
	case version != fileVersion || tx.Bucket(entriesBucket) == nil || tx.Bucket(lanesBucket) == nil || tx.Bucket(namesBucket) == nil:
		return damaged("its version or a bucket is missing")
	}
	return nil
}

// checkPages reads every key, and finds it again by a search. If the free pages are not listed, bbolt
// is about to check the same pages, but in a goroutine of its own, where a bad one would end the program.
func checkPages(tx *bolt.Tx) error {
	err := tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		var previous []byte
		return bucket.ForEach(func(key, value []byte) error {
			if len(key) > laneKeySize || int64(len(value)) > tx.Size() || bytes.Compare(previous, key) >= 0 || bucket.Get(key) == nil {
				return damaged("a page of %.20q is out of order", name)
			}
			previous = key
			return nil
		})
	})
	if err != nil || tx.Bucket(oldCallsBucket) != nil {
		return err
	}
	if stats := tx.Cursor().Bucket().Stats(); stats.BranchOverflowN+stats.LeafOverflowN > 0 {
		return damaged("a page has the wrong length") // this format never needs a long one
	}
	return nil
}

// noKeys keeps bbolt's check from printing a damaged key, which may reach past the end of the file.
type noKeys struct{}

func (noKeys) KeyToString([]byte) string   { return "" }
func (noKeys) ValueToString([]byte) string { return "" }

// load counts the entries, and checks them against the stored total and the index. The index
// says nothing that the entries do not, so a damaged one is dropped.
func (e *Engine) load() error {
	var sound bool
	err := e.db.View(func(tx *bolt.Tx) (err error) {
		state := readState(tx)
		if state.listsFree {
			for problem := range tx.Check(bolt.WithKVStringer(noKeys{})) { // only this finds damage to the list of free pages
				err = cmp.Or(err, damaged("%v", problem))
			}
		}
		if err = cmp.Or(err, e.loadNames(tx)); err != nil {
			return err
		}

		var difference uint64 // of sums, as the two buckets are in different orders
		var key []byte
		var total int64
		lastID := durable.ID(tx.Bucket(entriesBucket).Sequence())
		seed := maphash.MakeSeed()
		for h := range headers(tx, 0) {
			m := e.method(h.name)
			if m.name == "" && h.name != nameless || h.id > lastID {
				return damaged("the name or the ID of call %d is wrong", h.id)
			}
			m.calls[h.status]++
			if total++; h.id <= state.indexed {
				key = bigEndian.AppendUint64(h.appendPlace(key[:0]), uint64(h.id))
				difference += maphash.Bytes(seed, key)
			}
		}
		if total != state.entries {
			return damaged("it should hold %d calls, and has %d", state.entries, total)
		}
		err = tx.Bucket(lanesBucket).ForEach(func(key, _ []byte) error {
			difference -= maphash.Bytes(seed, key)
			return nil
		})
		sound = difference == 0 && state.indexed <= lastID
		return err
	})
	if err != nil || sound {
		return err
	}
	return e.update((*writeTx).dropIndex)
}

// nameless is the name of entries whose header is damaged.
var nameless = idOfName("")

func (e *Engine) loadNames(tx *bolt.Tx) error {
	return tx.Bucket(namesBucket).ForEach(func(key, _ []byte) error {
		if len(key) != idSize {
			return nil
		}
		id := nameID(bigEndian.Uint64(key))
		m := e.method(id)
		if m.name, m.paused = readName(tx, id); idOfName(m.name) != id {
			return damaged("a method's name is wrong")
		}
		return nil
	})
}
