package call

import (
	"sync"
	"time"
)

// idleKey is how long a key that no call uses is remembered, beyond any time for
// which it has a say.
const idleKey = 10 * time.Minute

// keyed holds a V for each key that is in use, or that its last user asked to keep.
type keyed[V any] struct {
	mu      sync.Mutex
	entries map[string]*keyedEntry[V]
}

type keyedEntry[V any] struct {
	value  V
	users  int
	expiry *time.Timer
}

func (k *keyed[V]) hold(key string) *V {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.entries[key]
	if e == nil {
		if e = new(keyedEntry[V]); k.entries == nil {
			k.entries = map[string]*keyedEntry[V]{}
		}
		k.entries[key] = e
	}
	e.users++
	return &e.value
}

// release undoes hold. If this was the last user, the value is kept for linger.
func (k *keyed[V]) release(key string, linger time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	e := k.entries[key]
	e.users--
	switch {
	case e.users > 0:
	case linger == 0:
		k.drop(key, e)
	case e.expiry != nil:
		e.expiry.Reset(linger)
	default:
		e.expiry = time.AfterFunc(linger, func() {
			k.mu.Lock()
			defer k.mu.Unlock()
			if e.users == 0 && k.entries[key] == e {
				k.drop(key, e)
			}
		})
	}
}

func (k *keyed[V]) drop(key string, e *keyedEntry[V]) {
	if e.expiry != nil {
		e.expiry.Stop()
	}
	if delete(k.entries, key); len(k.entries) == 0 && e.expiry != nil {
		k.entries = nil // a map never shrinks, and an outage may have filled this one
	}
}
