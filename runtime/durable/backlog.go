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
	name   string
	lanes  map[Lane]*lane
	timers laneHeap // the lanes that no worker is visiting
	holds  map[cause]*hold
	busy   int
}

type lane struct {
	id    Lane
	at    instant // when to visit it; during a visit, the earliest wake since that began
	turn  uint64
	index int   // in timers, or visiting
	hold  *hold // nil unless its first call was refused
}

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
		for len(m.timers) > 0 && m.busy < b.workers {
			l := m.timers[0]
			if l.at > now {
				next = min(next, l.at)
				break
			}
			heap.Pop(&m.timers)
			l.at = never
			m.busy++
			b.busy++
			visits = append(visits, &visit{backlog: b, method: m, lane: l, finishes: b.finishes, held: l.hold != nil})
		}
	}
	return visits, time.Duration(next-now) * time.Microsecond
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
		l = &lane{id: id, at: never}
		m.lanes[id] = l
		heap.Push(&m.timers, l)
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
		heap.Fix(&m.timers, l.index)
		b.signal()
	}
}

func (b *backlog) signal() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// A visit is one worker's time with one lane, and then with the call that it took from it.
type visit struct {
	*backlog
	method   *method
	lane     *lane  // nil once the worker has left it
	held     bool   // the lane was in a hold
	finishes uint64 // the backlog's count when the visit began
	alone    bool   // its call is the one that may run alone
}

// leave frees the lane for its next visit, at next. After the zero time it is forgotten.
// Leaving again does nothing.
func (v *visit) leave(next time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	l := v.lane
	if l == nil {
		return
	}
	// A lane that has a hold to itself keeps it while it has due calls, and so keeps pace with the rule.
	if l.hold != nil && (len(l.hold.rest) > 0 || instantOf(next) > now()) {
		v.leaveHold(v.method, l)
	}
	v.putBack(min(l.at, instantOf(next)))
}

func (v *visit) putBack(at instant) {
	m, l := v.method, v.lane
	v.lane, l.at = nil, never
	if at == never && l.hold == nil {
		delete(m.lanes, l.id)
		return
	}
	heap.Push(&m.timers, l)
	v.advance(m, l, at)
}

func (v *visit) end() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.method.busy--
	v.busy--
	v.endAlone()
	v.signal()
}

// A laneHeap has the lane to visit first at its top.
type laneHeap []*lane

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
