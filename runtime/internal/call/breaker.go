package call

import (
	"sync"
	"sync/atomic"
	"time"
)

// A Breaker is the state of a retry.Breaker: a circuit for the calls with no key, and
// one for each key that is in use or has failed lately.
type Breaker struct {
	unkeyed circuit
	keyed   keyed[circuit]
}

// BreakerSize says when a breaker opens, and for how long.
type BreakerSize struct {
	Failures int
	Cooldown time.Duration
}

// BreakerState has the values of retry.BreakerState.
type BreakerState int

// The states of a circuit.
const (
	Closed BreakerState = iota
	Open
	Probing
	stateCount
)

// health is what an attempt showed of the upstream.
type health uint8

const (
	unknown health = iota
	healthy
	failing
)

// A round is the time between two changes of a circuit's state, which is the round
// modulo stateCount. An attempt counts only in the round that admitted it, so a slow
// one cannot undo what later ones found.
type round uint64

func (r round) state() BreakerState { return BreakerState(r % round(stateCount)) }

// A circuit takes no lock while it is closed and its calls succeed.
type circuit struct {
	round    atomic.Uint64
	failures atomic.Int64
	opening  atomic.Pointer[chan struct{}]

	mu    sync.Mutex
	until time.Time // when the next probe may go
}

func (c *circuit) current() round { return round(c.round.Load()) }

func (c *circuit) enter(state BreakerState) {
	now := c.current()
	c.round.Store(uint64(now) - uint64(now.state()) + uint64(stateCount+state))
	c.failures.Store(0)
	if state == Open {
		if opening := c.opening.Swap(nil); opening != nil {
			close(*opening)
		}
	}
}

// nextOpening returns a channel that is closed when the circuit next opens.
func (c *circuit) nextOpening() <-chan struct{} {
	for {
		if opening := c.opening.Load(); opening != nil {
			return *opening
		}
		opening := make(chan struct{})
		c.opening.CompareAndSwap(nil, &opening)
	}
}

// openFor returns how much longer the circuit is open. One that is probing may close
// at any moment, and so does not count.
func (c *circuit) openFor() time.Duration {
	if c.current().state() != Open {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Until(c.until)
}

// A pass is one attempt's dealings with a circuit.
type pass struct {
	breaker  *Breaker
	circuit  *circuit // nil after leave
	key      string
	size     BreakerSize
	round    round
	admitted bool
}

// acquire returns a pass for key's circuit, which is kept until the pass leaves.
func (b *Breaker) acquire(key string, size BreakerSize) pass {
	if key == "" {
		return pass{circuit: &b.unkeyed, size: size}
	}
	return pass{breaker: b, circuit: b.keyed.acquire(key), key: key, size: size}
}

// ask lets the attempt through, unless left is positive.
func (p *pass) ask() (left time.Duration, beganProbing bool) {
	c := p.circuit
	if p.round = c.current(); p.round.state() != Closed {
		c.mu.Lock()
		defer c.mu.Unlock()
		p.round = c.current()
	}
	if p.round.state() == Closed {
		p.admitted = true
		return 0, false
	}
	if left = time.Until(c.until); left > 0 {
		return left, false
	}
	if beganProbing = p.round.state() == Open; beganProbing {
		c.enter(Probing)
	}
	// A slow probe is joined by another after each cooldown. The first answer counts.
	c.until = time.Now().Add(p.size.Cooldown)
	p.round, p.admitted = c.current(), true
	return 0, beganProbing
}

// openedFor returns how much longer the circuit is open, if it has opened since ask.
func (p *pass) openedFor() time.Duration {
	if p.circuit == nil {
		return 0
	}
	return p.circuit.openFor()
}

// leave counts the attempt's outcome, and reports any new state.
func (p *pass) leave(h health) (state BreakerState, changed bool) {
	c := p.circuit
	if p.admitted && (h == failing || p.round.state() == Probing || c.failures.Load() > 0) {
		state, changed = p.record(h)
	}
	if p.circuit = nil; p.breaker != nil {
		var linger time.Duration
		if c.current().state() != Closed || c.failures.Load() > 0 {
			linger = p.size.Cooldown + min(idleKey, forever-p.size.Cooldown)
		}
		p.breaker.keyed.release(p.key, linger)
	}
	return state, changed
}

func (p *pass) record(h health) (state BreakerState, changed bool) {
	c := p.circuit
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.round != c.current() {
		return 0, false
	}
	probe := p.round.state() == Probing
	switch {
	case h == failing:
		if probe || c.failures.Add(1) >= int64(p.size.Failures) {
			c.until = time.Now().Add(p.size.Cooldown)
			c.enter(Open)
		}
	case h == healthy && probe:
		c.enter(Closed)
	case h == healthy:
		c.failures.Store(0)
	case probe:
		c.until = time.Time{} // it showed nothing, so the next call may try
	}
	return c.current().state(), p.round != c.current()
}
