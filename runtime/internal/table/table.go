// Package table is a concurrent map from strings to values that frees its idle
// entries by itself.
//
// It is a hash table of its own because among many keys a look-up costs what its
// cache misses do. An entry holds its value and, if that is short, its key, which
// saves two of the four misses of a built-in map of pointers.
package table

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	shardBits = 6

	// These bound what a flood of new keys can cost. Reclaim gives up once it has found
	// maxBusy values in use, and then does nothing for sweepRest for each of them.
	maxBusy   = 10_000
	sweepRest = 10 * time.Microsecond
)

// A Table holds a V for each key. The empty key's is always there, and is the
// quickest to reach. A Table runs no goroutine and needs no closing.
type Table[V any] struct {
	keyless      shard[V]
	keylessValue V
	keyed        atomic.Pointer[shards[V]] // made when first needed

	every    time.Duration
	drop     func(*V) bool
	sweepDue atomic.Bool

	reclaiming sync.Mutex
	reclaimed  int       // the shard that Reclaim last looked at
	gaveUpAt   time.Time // when it last found nothing
	rest       time.Duration
}

type shards[V any] struct {
	all  [1 << shardBits]shard[V]
	seed maphash.Seed
}

type shard[V any] struct {
	table   *Table[V]
	mu      sync.Mutex
	buckets []*entry[V] // a power of two of them, at most half as many entries
	size    int
}

type entry[V any] struct {
	next     *entry[V]
	shortLen uint8
	short    [15]byte
	value    V
	long     string // the key, if shortLen is 0
}

// New returns a table that, while it has keys, offers each value to drop that often.
// It holds the value's lock meanwhile, and removes the value if drop returns true.
func New[V any](every time.Duration, drop func(*V) bool) *Table[V] {
	t := &Table[V]{every: every, drop: drop}
	t.keyless.table = t
	return t
}

// A Slot is one key's place in a table. Its methods need its lock, which other keys
// share: hold one lock of a table at most. A value never moves.
type Slot[V any] struct {
	// Four words are the most that the compiler keeps in registers.
	shard *shard[V]
	hash  uint64
	key   string
}

// Slot returns the key's place, unlocked.
func (t *Table[V]) Slot(key string) Slot[V] {
	if key == "" {
		return Slot[V]{shard: &t.keyless}
	}
	keyed := t.keyed.Load()
	if keyed == nil {
		keyed = &shards[V]{seed: maphash.MakeSeed()}
		for i := range keyed.all {
			keyed.all[i].table = t
		}
		t.keyed.CompareAndSwap(nil, keyed)
		keyed = t.keyed.Load()
	}
	hash := maphash.String(keyed.seed, key)
	return Slot[V]{&keyed.all[hash>>(64-shardBits)], hash, key}
}

// Lock locks the slot.
func (s Slot[V]) Lock() { s.shard.mu.Lock() }

// Unlock unlocks the slot.
func (s Slot[V]) Unlock() { s.shard.mu.Unlock() }

// Get returns the key's value, or nil if it has none.
func (s Slot[V]) Get() *V {
	if s.key == "" {
		return &s.shard.table.keylessValue
	}
	if s.shard.size > 0 {
		for e := *s.shard.bucket(s.hash); e != nil; e = e.next {
			if e.shortLen > 0 && string(e.short[:e.shortLen]) == s.key || e.shortLen == 0 && e.long == s.key {
				return &e.value
			}
		}
	}
	return nil
}

// Add gives a key that has no value the zero V, and returns that.
func (s Slot[V]) Add() *V {
	e := new(entry[V])
	if len(s.key) <= len(e.short) {
		e.shortLen = uint8(copy(e.short[:], s.key))
	} else {
		e.long = strings.Clone(s.key) // The key may be a slice of something large.
	}
	if s.shard.size++; 2*s.shard.size > len(s.shard.buckets) {
		s.shard.table.resize(s.shard)
	}
	bucket := s.shard.bucket(s.hash)
	e.next, *bucket = *bucket, e
	s.shard.table.scheduleSweep()
	return &e.value
}

// Sweep offers the key's value to the table's drop function now.
func (s Slot[V]) Sweep() {
	value := s.Get()
	if s.key == "" || value == nil || !s.shard.table.drop(value) {
		return
	}
	link := s.shard.bucket(s.hash)
	for &(*link).value != value {
		link = &(*link).next
	}
	*link = (*link).next
	s.shard.size--
}

// Each calls visit for every value under its lock, first for the empty key's.
func (t *Table[V]) Each(visit func(*V)) {
	t.keyless.mu.Lock()
	visit(&t.keylessValue)
	t.keyless.mu.Unlock()
	keyed := t.keyed.Load()
	for i := 0; keyed != nil && i < len(keyed.all); i++ {
		s := &keyed.all[i]
		s.mu.Lock()
		for _, e := range s.buckets {
			for ; e != nil; e = e.next {
				visit(&e.value)
			}
		}
		s.mu.Unlock()
	}
}

// Reclaim sweeps until it has removed a value, and reports whether it has. It takes
// the shards in turn, so that each has had time to gather idle values.
func (t *Table[V]) Reclaim() bool {
	t.reclaiming.Lock()
	defer t.reclaiming.Unlock()
	keyed, busy := t.keyed.Load(), 0
	if keyed == nil || time.Since(t.gaveUpAt).Abs() < t.rest {
		return false
	}
	for i := 0; i < len(keyed.all) && busy < maxBusy; i++ {
		t.reclaimed = (t.reclaimed + 1) % len(keyed.all)
		s := &keyed.all[t.reclaimed]
		s.mu.Lock()
		before := s.size
		t.sweep(s)
		freed := s.size < before
		s.mu.Unlock()
		if busy += before; freed {
			return true
		}
	}
	t.gaveUpAt, t.rest = time.Now(), time.Duration(busy)*sweepRest
	return false
}

// scheduleSweep keeps a timer pending while the table has keys, so that memory
// comes back even if calls stop.
func (t *Table[V]) scheduleSweep() {
	if !t.sweepDue.Load() && t.sweepDue.CompareAndSwap(false, true) {
		time.AfterFunc(t.every, t.sweepAll)
	}
}

func (t *Table[V]) sweepAll() {
	t.sweepDue.Store(false)
	all := &t.keyed.Load().all
	for i := range all {
		s := &all[i]
		s.mu.Lock()
		if t.sweep(s); s.size > 0 {
			t.scheduleSweep()
		}
		s.mu.Unlock()
	}
}

func (t *Table[V]) sweep(s *shard[V]) {
	for i := range s.buckets {
		for link := &s.buckets[i]; *link != nil; {
			if e := *link; t.drop(&e.value) {
				*link = e.next
				s.size--
			} else {
				link = &e.next
			}
		}
	}
	if 16*s.size < len(s.buckets) {
		t.resize(s)
	}
}

func (s *shard[V]) bucket(hash uint64) **entry[V] {
	return &s.buckets[hash&uint64(len(s.buckets)-1)]
}

func (t *Table[V]) resize(s *shard[V]) {
	size, seed, old := 2, t.keyed.Load().seed, s.buckets
	for size < 2*s.size {
		size *= 2
	}
	s.buckets = make([]*entry[V], size)
	for _, e := range old {
		for e != nil {
			hash := maphash.Bytes(seed, e.short[:e.shortLen])
			if e.shortLen == 0 {
				hash = maphash.String(seed, e.long)
			}
			bucket, next := s.bucket(hash), e.next
			e.next, *bucket = *bucket, e
			e = next
		}
	}
}
