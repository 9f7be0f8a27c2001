package durable

import (
	"container/heap"
	"context"
	"math"
	"sync"
	"time"
)

// maxSleep bounds how late a call is after the wall clock jumps, which timers do not notice.
const maxSleep = time.Minute

// A backlog decides which lane a worker visits next. It knows lanes and never calls, so its
// memory grows with the number of keys alone, and nothing in it is stored.
//
// Lanes take turns. One worker at a time visits a lane and asks the rules about its first call.
// If they admit it, the lane is free for the next worker while the call runs. If they refuse,
// the lane waits in a hold (see hold.go), and the call is left as it is.
//
// Asking may take a round trip to a database and another to Redis. So while a lane's calls keep
// passing, it earns extra visits beside that one, and the first refusal takes them away.
type backlog struct {
	workers int           // for each method
	expires bool          // failed calls are deleted in time, so their lane needs visits
	changed chan struct{} // tells run to look again

	mu       sync.Mutex
	methods  map[string]*method
	turns    uint64 // orders lanes that are ready at the same time
	finishes uint64 // how many attempts have ended
	nextPoll instant
	busy     int // workers, of all methods
	solitude solitude
}

// An instant is a wall-clock time in microseconds, at a third of the size of a time.Time.
type instant int64

const never instant = math.MaxInt64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return never
	}
	return instant(t.UnixMicro())
}

func now() instant { return instantOf(time.Now()) }

// A method is the lanes of one name.
type method struct {
	name  string
	lanes map[Lane]*lane
	holds map[cause]*hold
	busy  int

	// The lanes that no worker is visiting. The two heaps get workers in turn, so that neither
	// a crowd of new keys nor a crowd of refused ones keeps the others waiting.
	free, held   laneHeap
	heldGoesNext bool

	// passing is the lane of the last extra visit that passed. It may use its credit while its
	// own visit waits for a permit, or the rule would stand idle each time that wait ended.
	passing *lane
}

// ready returns a lane whose time has come, or else the time at which one will.
func (m *method) ready(now instant) (*lane, instant) {
	free, held := m.free.firstAt(), m.held.firstAt()
	switch {
	case held <= now && (m.heldGoesNext || free > now):
		m.heldGoesNext = false
		return m.held[0], held
	case free <= now:
		m.heldGoesNext = true
		return m.free[0], free
	case m.passing != nil && m.passing.index == visiting && m.passing.extra > 0:
		return m.passing, now
	}
	return nil, min(free, held)
}

func (m *method) heapOf(l *lane) *laneHeap {
	if l.wasHeld {
		return &m.held
	}
	return &m.free
}

type lane struct {
	id      Lane
	at      instant // when to visit it; during a visit, the earliest wake since that began
	turn    uint64
	index   int    // in its heap, or visiting
	hold    *hold  // nil unless its first call was refused
	extra   credit // for visits beside the next
	wasHeld bool   // it was in a hold when its last visit ended
}

// A credit is how many extra visits may be made. Each call that passes earns one, up to the
// number of workers. A refusal sets it to -1, so that the first call to pass afterwards earns
// none; otherwise a slow rule would be asked twice for each permit.
type credit int32

const noCredit credit = -1

func (c *credit) earn(n, most int) { *c = credit(min(int(*c)+n, most)) }

const visiting = -1

func newBacklog(names []string, workers int, expires bool) *backlog {
	b := &backlog{workers: workers, expires: expires, changed: make(chan struct{}, 1), methods: map[string]*method{}}
	for _, name := range names {
		b.methods[name] = &method{name: name, lanes: map[Lane]*lane{}, holds: map[cause]*hold{}}
	}
	return b
}

// run starts a worker for each visit until ctx ends, and then waits for them.
func (b *backlog) run(ctx context.Context, work func(*visit)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	timer := time.NewTimer(maxSleep)
	defer timer.Stop()
	for ctx.Err() == nil {
		visits, sleep := b.startVisits()
		for _, v := range visits {
			wg.Go(func() {
				defer v.end()
				work(v)
			})
		}
		timer.Reset(sleep)
		select {
		case <-b.changed:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

// startVisits gives each free worker a lane that is ready, and says how long until another is.
func (b *backlog) startVisits() (visits []*visit, sleep time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := now()
	if left := time.Until(b.solitude.until); left > 0 {
		return nil, left
	}
	next := min(now+instant(maxSleep.Microseconds()), b.pollHolds(now))
	for _, m := range b.methods {
		for m.busy < b.workers {
			l, at := m.ready(now)
			if l == nil {
				next = min(next, at)
				break
			}
			visits = append(visits, b.startVisit(m, l))
		}
	}
	return visits, time.Duration(next-now) * time.Microsecond
}

// startVisit takes the first lane out of the heap, or for an extra visit moves it to the back.
func (b *backlog) startVisit(m *method, l *lane) *visit {
	m.busy++
	b.busy++
	v := &visit{backlog: b, method: m, id: l.id, finishes: b.finishes, paced: l.wasHeld || l.extra > 0}
	l.at = never
	if l.extra > 0 {
		l.extra--
		b.advance(m, l, now())
	} else {
		heap.Pop(m.heapOf(l))
		v.lane, v.overdue = l, l.hold.isOverdue(l)
	}
	return v
}

// wake has a lane visited at the given time, unless its first call is waiting for a permit.
func (b *backlog) wake(name string, id Lane, at time.Time) {
	if at.IsZero() || id == failedLane && !b.expires {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.methods[name]
	l := m.lanes[id]
	if l == nil {
		l = &lane{id: id, at: never, extra: noCredit}
		m.lanes[id] = l
		heap.Push(m.heapOf(l), l)
	}
	if l.hold == nil || l.index == visiting {
		b.advance(m, l, instantOf(at))
	}
}

// advance moves a lane's next visit forward to at, but behind the lanes that are ready now.
func (b *backlog) advance(m *method, l *lane, at instant) {
	if at = max(at, now()); at >= l.at {
		return
	}
	b.turns++
	l.at, l.turn = at, b.turns
	if l.index != visiting {
		heap.Fix(m.heapOf(l), l.index)
		b.signal()
	}
}

func (b *backlog) signal() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// A laneHeap has the lane to visit first at its top.
type laneHeap []*lane

func (h laneHeap) firstAt() instant {
	if len(h) == 0 {
		return never
	}
	return h[0].at
}

func (h laneHeap) Len() int { return len(h) }

func (h laneHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].turn < h[j].turn
}

func (h laneHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *laneHeap) Push(x any) {
	l, _ := x.(*lane)
	l.index = len(*h)
	*h = append(*h, l)
}

func (h *laneHeap) Pop() any {
	last := len(*h) - 1
	l := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	l.index = visiting
	return l
}
