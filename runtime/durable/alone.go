package durable

import (
	"context"
	"time"
)

// A crash is counted against every call in flight. So that only the one at fault is set aside,
// calls that have seen a few crashes run one at a time, and with no other call beside them.
const (
	// One crash is not enough, or every kill -9 would be followed by a slow start.
	aloneAfter = 2
	// A call that hangs must not stop the runner, so the others wait for this long at most.
	maxAlone = time.Minute
)

// solitude is a backlog's state for the one call that is running alone.
type solitude struct {
	taken   bool
	until   time.Time     // no visit starts before this
	drained chan struct{} // if not nil, to be closed when the other workers have finished
}

// beginAlone reports whether this worker's call is now the one that may run alone.
func (v *visit) beginAlone() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.alone = !v.solitude.taken
	v.solitude.taken = true
	return v.alone
}

// clearTheWay stops visits from starting, and waits for the other workers to finish.
func (v *visit) clearTheWay(ctx context.Context) {
	drained := make(chan struct{})
	v.mu.Lock()
	v.solitude.until, v.solitude.drained = time.Now().Add(maxAlone), drained
	v.checkDrained()
	v.mu.Unlock()
	select {
	case <-drained:
	case <-time.After(maxAlone / 2):
	case <-ctx.Done():
	}
}

// endAlone is called, under the lock, at the end of every visit.
func (v *visit) endAlone() {
	if v.alone {
		v.solitude = solitude{}
		v.askAgain(causeAlone)
	}
	v.checkDrained()
}

func (b *backlog) checkDrained() {
	if b.solitude.drained != nil && b.busy == 1 {
		close(b.solitude.drained)
		b.solitude.drained = nil
	}
}
