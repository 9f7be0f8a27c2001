//go:build unix

package soak

import (
	"sync"
	"time"
)

// A call may be given a permit that Redis granted before the call began, as a lease or for
// a waiter that has left. The grant can be older than the call by the outage limit and
// a lease's life, and by any time for which the process stood still. A pulse beats only
// while the process runs, so its oldest beat is earlier than such a grant.
type pulse struct {
	mu    sync.Mutex
	beats [12]time.Time // oldest first
}

const beatInterval = 25 * time.Millisecond

// ownPulse is that of this process.
var ownPulse pulse

func (p *pulse) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	copy(p.beats[:], p.beats[1:])
	p.beats[len(p.beats)-1] = time.Now()
}

// newPermit describes a permit that a call is using now, and has wanted since then.
func newPermit(rule, key string, cost int, since time.Time) *permit {
	ownPulse.mu.Lock()
	defer ownPulse.mu.Unlock()
	if oldest := ownPulse.beats[0]; bounds[rule].shared && oldest.Before(since) {
		since = oldest
	}
	return &permit{Rule: rule, Key: key, Cost: cost, From: since, To: time.Now()}
}
