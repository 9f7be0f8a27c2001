package freq

import (
	"slices"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// A buffer is the permits of one key that the store has granted and no call has used,
// earliest first. They were asked for the key's waiters, or leased.
type buffer []chunk

// A chunk is what is left of one grant.
type chunk struct {
	step.Grant
	received int64
	count    int64 // permits in use, with all of the chunk's
	from     source
}

// dueAt returns when the chunk's first n permits are due.
func (l *chunk) dueAt(n int64) int64 { return l.received + max(l.Wait-(l.Permits-n)*l.Spacing, 0) }

// dueBy returns how many of the chunk's permits are due by then.
func (l *chunk) dueBy(time int64) int64 {
	early := l.received + l.Wait - time
	switch {
	case time < l.received || early > 0 && l.Spacing == 0:
		return 0
	case early <= 0:
		return l.Permits
	}
	return max(l.Permits-step.CeilDiv(early, l.Spacing), 0)
}

// cut takes n permits off the front of the chunk, and returns them.
func (l *chunk) cut(n int64) portion {
	due := l.dueAt(n)
	l.Permits -= n
	ticket := l.Ticket
	ticket.Mark, ticket.Cost, ticket.Open = ticket.Mark-l.Permits*l.Stride, n, n
	return portion{ticket: ticket, due: due, count: max(l.count-l.Permits, n), from: l.from}
}

// A portion is one call's permits out of a buffer.
type portion struct {
	ticket     step.Ticket
	due, count int64
	from       source
}

func (s buffer) permits() (permits int64) {
	for i := range s {
		permits += s[i].Permits
	}
	return permits
}

// find returns the chunk that holds the last of the first cost permits, and when that is
// due. The chunk is nil if the buffer has too few.
func (s buffer) find(cost int64) (_ *chunk, due int64) {
	for i := range s {
		if cost <= s[i].Permits {
			return &s[i], s[i].dueAt(cost)
		}
		cost -= s[i].Permits
	}
	return nil, 0
}

// take removes permits, which the buffer must have.
func (s *buffer) take(cost int64) (taken portion) {
	for left := cost; left > 0; {
		first := &(*s)[0]
		n := min(left, first.Permits)
		if taken, left = first.cut(n), left-n; first.Permits == 0 {
			*s = slices.Delete(*s, 0, 1)
		}
	}
	taken.ticket.Cost, taken.ticket.Open = cost, cost
	return taken
}

// expire removes the permits that were due by then, except the first keep of them, and
// passes cancel each part that it removes.
func (s *buffer) expire(by, keep int64, cancel func(portion)) {
	for i := range *s {
		l := &(*s)[i]
		stale := l.dueBy(by)
		if kept := min(stale, keep); stale > kept {
			cancel(l.cut(stale - kept))
		}
		keep -= min(l.Permits, keep)
	}
	*s = slices.DeleteFunc(*s, func(l chunk) bool { return l.Permits == 0 })
}
