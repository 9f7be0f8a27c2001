package freq

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/limit"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
	"github.com/retrygen/retrygen/runtime/internal/table"
)

// An allowance is the state behind one rule name.
type allowance struct {
	limiter   *Limiter
	id        int
	rule      Rule
	algorithm step.Algorithm
	limit     *limit.Rule // the algorithm, unless that is a quota's

	local  bool // counted in memory
	shared bool // counted in the store; a Hybrid rule is both

	inForce    atomic.Pointer[ruleSetting]
	changing   sync.Mutex   // held to edit the setting of a rule in memory
	roundTrip  atomic.Int64 // to the store, as last measured
	granted    atomic.Int64 // permits of the cells that have been freed
	warnedAt   atomic.Int64 // of a key in the store that cannot be read
	cells      *table.Table[cell]
	sweepEvery time.Duration
}

// A ruleSetting is what SetRate and Reset have done to all keys, and the rate that results.
type ruleSetting struct {
	step.Setting
	rate step.Rate
}

// A cell is one key, guarded by its slot's lock. It is small as there may be a million.
type cell struct {
	limit.State
	granted  int64 // permits, since the cell was made
	*details       // nil for a plain limit that nobody waits for
}

type details struct {
	counter step.Counter // of a quota in memory
	rate    step.Rate    // the key's own; zero for none
	queue   *queue       // nil unless calls wait
	remote  *remote      // nil unless the rule is shared
	asking  int          // calls that are asking the store about this or another rule
}

type slot = table.Slot[cell]

func newAllowance(l *Limiter, rule Rule) *allowance {
	a := &allowance{limiter: l, id: len(l.all), rule: rule}
	a.shared = l.setup.Store != nil && rule.Mode != Standalone
	a.local = !a.shared || rule.Mode == Hybrid
	if rule.Quota {
		a.algorithm = newQuota(&a.rule)
	} else {
		a.limit = rule.limitAlgorithm()
		a.algorithm = a.limit
	}
	a.inForce.Store(&ruleSetting{rate: rule.rate()})
	a.sweepEvery = max(time.Second, rule.Period/4, rule.Ban/4)
	if a.shared {
		a.sweepEvery = min(a.sweepEvery, time.Minute) // Nothing else frees what is remembered of them.
	}
	a.cells = table.New(a.sweepEvery, a.drop)
	return a
}

// lock locks a key's slot, and returns its cell if it has one.
func (a *allowance) lock(key string) (slot, *cell) {
	s := a.cells.Slot(key)
	s.Lock()
	return s, s.Get()
}

// lockOrAdd is lock for a key that needs a cell. That is nil if the limiter is full.
func (a *allowance) lockOrAdd(key string) (slot, *cell) {
	s := a.cells.Slot(key)
	s.Lock()
	c := a.open(&s, key)
	if c == nil {
		s.Unlock()
		a.limiter.reclaim()
		s.Lock()
		c = a.open(&s, key)
	}
	return s, c
}

// open returns the cell of a locked slot, ready for use, or nil if the limiter is full.
func (a *allowance) open(s *slot, key string) *cell {
	c := s.Get()
	if c == nil {
		if a.local && !a.limiter.counted.take() {
			return nil
		}
		c = s.Add()
	}
	if c.details == nil && a.shared {
		c.details = new(details)
		c.remote = newRemote(a, c, key)
	} else if c.details == nil && a.limit == nil {
		c.details = &details{counter: a.algorithm.NewCounter()}
	}
	return c
}

func (c *cell) detailed() *details {
	if c.details == nil {
		c.details = new(details)
	}
	return c.details
}

// waiting returns the cell's queue, or nil.
func (c *cell) waiting() *queue {
	if c == nil || c.details == nil {
		return nil
	}
	return c.queue
}

// unlock unlocks a slot, whose cell may be nil, and sends what is due to the store.
func (a *allowance) unlock(s *slot, c *cell) {
	if r := a.unlockOnly(s, c); r != nil {
		a.limiter.setup.Store.Send(r)
	}
}

// unlockOnly returns the remote that the caller must send, once it holds no lock.
func (a *allowance) unlockOnly(s *slot, c *cell) (send *remote) {
	if c != nil && c.details != nil && c.remote != nil {
		if r := c.remote; r.plan(a.limiter.now()) {
			send = r
		} else if r.keyLimit == nil {
			s.Sweep()
		}
	}
	s.Unlock()
	return send
}

// drop frees what a cell no longer needs, and reports whether that is all of it.
func (a *allowance) drop(c *cell) bool {
	now := a.limiter.now()
	if d := c.details; d != nil {
		switch {
		case d.queue != nil || d.asking > 0:
			return false
		case d.remote != nil:
			if !d.remote.retire(now) {
				return false
			}
		case d.rate.Limit > 0 || d.counter != nil && d.counter.Expiry(a.rate(c)) > now:
			return false
		}
		c.details = nil
	}
	if c.Expiry() > now {
		return false
	}
	if a.granted.Add(c.granted); a.local {
		a.limiter.counted.used.Add(-1)
	}
	return true
}

// rate returns the rate in force for a cell, which may be nil.
func (a *allowance) rate(c *cell) step.Rate {
	if c != nil && c.details != nil && c.rate.Limit > 0 {
		return c.rate
	}
	return a.inForce.Load().rate
}

// capacity returns the greatest cost that may pass, as far as this process knows.
func (a *allowance) capacity(c *cell) int64 {
	switch {
	case a.limit != nil:
		return a.limit.Capacity(a.rate(c))
	case a.rule.Capacity() < math.MaxInt:
		return a.rate(c).Limit
	}
	return maxPermits
}

// take asks the count in memory.
func (a *allowance) take(c *cell, now int64, ask step.Ask) (step.Verdict, step.Ticket) {
	if a.limit == nil {
		return c.counter.Take(a.rate(c), now, ask)
	}
	verdict := a.limit.Take(&c.State, a.rate(c), now, ask)
	return verdict, step.Ticket{Mark: c.End, Cost: ask.Cost, Open: ask.Cost}
}

// apply updates the count in memory, and wakes the first waiter, whose wait may have changed.
func (a *allowance) apply(c *cell, now int64, u *step.Update) {
	if a.limit != nil {
		a.limit.Update(&c.State, a.rate(c), now, u)
	} else if c.details != nil {
		c.counter.Update(a.rate(c), now, *u)
	}
	c.waiting().wake()
}

// view returns what this process knows of a cell, which may be nil, without asking the store.
func (a *allowance) view(c *cell, now int64) step.Usage {
	switch {
	case c != nil && c.details != nil && c.remote != nil:
		return c.remote.counter(now).Usage(a.rate(c), now)
	case a.limit != nil:
		return a.limit.Usage(cmp.Or(c, new(cell)).State, a.rate(c), now)
	case c != nil && c.details != nil:
		return c.counter.Usage(a.rate(c), now)
	}
	return a.algorithm.NewCounter().Usage(a.rate(c), now)
}

// usage is view for a key.
func (a *allowance) usage(key string) step.Usage {
	s, c := a.lock(key)
	defer s.Unlock()
	return a.view(c, a.limiter.now())
}
