package call

import (
	"sync"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/table"
)

// idleKey is how long a key that no call uses is kept, after any cooldown.
const idleKey = 10 * time.Minute

// keyed holds a V for each key that is in use, or that its last user asked to keep.
// The zero keyed is empty.
type keyed[V any] struct {
	once  sync.Once
	table *table.Table[keyedEntry[V]]
}

type keyedEntry[V any] struct {
	value     V
	users     int
	keepUntil time.Time
}

func (e *keyedEntry[V]) isIdle() bool {
	return e.users == 0 && (e.keepUntil.IsZero() || time.Until(e.keepUntil) <= 0)
}

func (k *keyed[V]) acquire(key string) *V {
	k.once.Do(func() { k.table = table.New(time.Minute, (*keyedEntry[V]).isIdle) })
	slot := k.table.Slot(key)
	slot.Lock()
	defer slot.Unlock()
	e := slot.Get()
	if e == nil {
		e = slot.Add()
	}
	e.users++
	return &e.value
}

// release undoes acquire, and asks for the value to be kept for linger.
func (k *keyed[V]) release(key string, linger time.Duration) {
	slot := k.table.Slot(key)
	slot.Lock()
	defer slot.Unlock()
	e := slot.Get()
	if e.users--; linger > 0 {
		e.keepUntil = time.Now().Add(linger)
	} else {
		slot.Sweep()
	}
}
