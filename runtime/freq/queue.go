package freq

import (
	"container/heap"
	"math"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A rank orders calls, alike in every queue. So the best of all waiters is first
// wherever it stands, and waiters cannot deadlock or starve within a priority.
type rank struct {
	priority Priority
	arrival  uint64
}

// lastArrival is that of a call that does not wait yet.
const lastArrival = math.MaxUint64

func (r rank) before(other rank) bool {
	return r.priority > other.priority || r.priority == other.priority && r.arrival < other.arrival
}

// A queue is the waiters for one key, guarded by the key's lock. Only the first has a
// timer for its permit; each wakes the next as it leaves.
type queue struct {
	places places
	costs  [High - Low + 1]int64 // of the places of each priority
	due    int64                 // when the first expects its permit; 0 if it cannot know
}

// A place is one waiter's in one queue.
type place struct {
	*waiter
	cost  int64
	index int
	// parked is set while the waiter only keeps this place, and waits for another rule.
	parked bool
	// firstSince is when the waiter saw that it was first; 0 before that.
	firstSince int64
}

// places is a heap.
type places []*place

func (h *places) Len() int           { return len(*h) }
func (h *places) Less(i, j int) bool { return (*h)[i].rank.before((*h)[j].rank) }

func (h *places) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	all[i].index, all[j].index = i, j
}

func (h *places) Push(p any) { *h = append(*h, p.(*place)) }

func (h *places) Pop() any {
	last := len(*h) - 1
	(*h)[last], *h = nil, (*h)[:last]
	return nil
}

func (q *queue) first() *place { return q.places[0] }

// admits reports whether it is the turn of a call of that rank.
func (q *queue) admits(r rank) bool { return !q.first().rank.before(r) }

// costFrom returns what the waiters of that priority and above want in all.
func (q *queue) costFrom(p Priority) (cost int64) {
	for _, c := range q.costs[p-Low:] {
		cost += c
	}
	return cost
}

// estimate answers a call that is not admitted. With a cost of 0 it gives the wait of
// the first. It errs on the short side, as a call that cannot pass in time is refused
// on the strength of it.
func (q *queue) estimate(u *step.Usage, now int64, p Priority, cost int64) step.Verdict {
	v := step.Verdict{Count: max(u.Used, 1), Wait: max(q.due-now, u.Paused)}
	if u.Paused > 0 {
		v.Outcome = step.Paused
	}
	if cost > 0 && u.Rate.Limit > 0 {
		wanted := q.costFrom(p) + cost
		steps, each := (wanted-1)/u.Rate.Limit, u.Rate.Period
		if u.Spacing > 0 {
			steps, each = wanted-q.first().cost, u.Spacing
		}
		v.Wait += min(steps, int64(maxSpan)/max(each, 1)) * each
	}
	return v
}

// wake wakes the first waiter. The queue may be nil.
func (q *queue) wake() {
	if q != nil {
		select {
		case q.first().woken <- struct{}{}:
		default:
		}
	}
}

// join puts n in its key's queue, or renews its place there. It reports whether n is first.
func (n *need) join(w *waiter, parked bool) (first bool) {
	s, c := n.lockOrAdd(n.key)
	defer n.unlock(&s, c)
	if c == nil {
		n.refuseForRoom()
		return false
	}
	if c.detailed().queue == nil {
		c.queue = new(queue)
	}
	q, isNew := c.queue, n.place == nil || n.place.parked
	if n.place == nil {
		n.place = &place{waiter: w, cost: n.cost, index: len(q.places)}
		q.costs[w.rank.priority-Low] += n.cost
		heap.Push(&q.places, n.place)
	}
	if n.place.parked = parked; q.first() != n.place || parked {
		return false
	}
	now := n.limiter.now()
	if n.place.firstSince == 0 {
		n.place.firstSince = now
	}
	if n.from != fromQueue && n.verdict.Wait > 0 {
		q.due = now + n.verdict.Wait
	}
	if isNew {
		q.wake() // A permit that came back since the refusal found nobody to wake.
	}
	return true
}

// leave gives up n's place, if it has one.
func (n *need) leave() {
	if n.place != nil {
		n.slot, n.cell = n.lock(n.key)
		n.leaveLocked()
		n.unlock(&n.slot, n.cell)
	}
}

func (n *need) leaveLocked() {
	q, p := n.cell.queue, n.place
	wasFirst := q.first() == p
	heap.Remove(&q.places, p.index)
	q.costs[p.rank.priority-Low] -= p.cost
	if n.place = nil; len(q.places) == 0 {
		n.cell.queue = nil
	} else if wasFirst {
		q.wake()
	}
}
