package quota

import "github.com/retrygen/retrygen/runtime/freq/internal/step"

// traffic counts the permits that were sent, so that a report from the server can
// be set against the calls that it may not have seen.
type traffic struct {
	sent int64 // ever
	last int64 // when the last call was sent

	// What had been sent a margin ago has arrived. The mark is the next value for that.
	arrived int64
	mark    mark

	// The permits in flight are kept in two generations. The older is dropped when a
	// third begins, so a call that never returns, as when its process dies, is not
	// counted for good.
	young, old mark
}

// A mark is a count of permits and the time that it belongs to.
type mark struct{ at, permits int64 }

// send returns how many permits have surely reached the server before this call.
func (t *traffic) send(now, cost, open, margin, latency int64) (arrived int64) {
	margin = max(margin, min(latency, second))
	if now-t.mark.at > margin {
		t.arrived, t.mark = t.mark.permits, mark{now, t.sent}
	}
	if now-t.last > margin {
		t.arrived = t.sent
	}
	if age, generation := now-t.young.at, max(4*latency, 30*second); age > 2*generation {
		t.old, t.young = mark{at: now}, mark{at: now}
	} else if age > generation {
		t.old, t.young = t.young, mark{at: now}
	}
	t.sent += cost
	t.young.permits += open
	t.last = now
	return t.arrived
}

// finish says that a call is no longer in flight.
func (t *traffic) finish(ticket step.Ticket) {
	if ticket.At >= t.young.at {
		t.young.permits = max(t.young.permits-ticket.Open, 0)
	} else if ticket.At >= t.old.at {
		t.old.permits = max(t.old.permits-ticket.Open, 0)
	}
}

func (t *traffic) inFlight() int64 { return t.young.permits + t.old.permits }
