package call

import (
	"sync"
	"sync/atomic"
	"time"
)

// A throttle with no hint pauses an account for firstPause, which doubles up to
// longestGuess while throttles go on. No hint pauses it for more than longestPause.
const (
	firstPause   = time.Second
	longestGuess = 30 * time.Second
	longestPause = time.Hour
)

// An Account is the members of a pool that share their quotas, and that know each
// other's idempotency keys. All the pool's methods share it.
type Account struct {
	Name string

	mayBePaused atomic.Bool // false spares a call the lock
	mu          sync.Mutex
	until       time.Time
	guess       time.Duration // the last pause that had no hint to go by
}

func (a *Account) throttled(hint time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mayBePaused.Store(true)
	if hint == 0 {
		if time.Until(a.until) > 0 {
			return // the attempts that were under way together count once
		}
		a.guess = min(max(2*a.guess, firstPause), longestGuess)
		hint = a.guess
	}
	if end := time.Now().Add(min(hint, longestPause)); end.After(a.until) {
		a.until = end
	}
}

func (a *Account) accepted() {
	if !a.mayBePaused.Load() {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Until(a.until) <= 0 {
		a.guess = 0
		a.mayBePaused.Store(false)
	}
}

func (a *Account) pausedFor() time.Duration {
	if !a.mayBePaused.Load() {
		return 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return max(time.Until(a.until), 0)
}
