package freq

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/limit"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// alikeCalls is how many equal calls count as one request in the size of a run.
const alikeCalls = 8

// A remote is this process's side of a key that the store counts. It is a [step.Key],
// and is guarded by its cell's lock.
//
// Requests gather in it while a run is under way, and go with the next, so the store sees
// them in order. Permits come back either to the call that asked, or into the buffer.
type remote struct {
	*allowance
	cell    *cell
	slot    slot
	address step.Address
	// keyLimit is what the remote is charged to. If there was no room in any, it is nil and
	// the remote lasts only while it is in use.
	keyLimit *keyLimit

	requests []*request // unanswered; the run under way has the first few
	encoded  int        // how many those are
	run      step.Run
	sending  bool // the store has the key
	stale    bool // a run is due even with no request

	replica  step.Replica
	heardAt  int64          // when a run last ended, or was asked for by refresh
	setting  keySetting     // as it was then
	mirror   step.Counter   // made from the replica when needed
	inOutage *outageCounter // nil unless the last run failed

	buffer buffer
	pauses int   // how often a pause has emptied the buffer
	held   int64 // Inflight permits, those in the buffer included
	prefetch
}

// A keySetting is the rate in force for a key, and its latest resets.
type keySetting struct {
	rate                step.Rate
	keyReset, ruleReset int64
}

// A request is a [step.Request] and what becomes of it.
type request struct {
	step.Request
	grant [1]step.Grant

	forCall   bool          // a call asked, and its permits stay out of the buffer
	done      chan struct{} // closed with the answer, if somebody waits
	answered  bool
	abandoned bool // its call has left
	portion   portion
	from      source
	err       error
}

func newRemote(a *allowance, c *cell, key string) *remote {
	key = strings.Clone(key)
	r := &remote{
		allowance: a, cell: c, slot: a.cells.Slot(key), replica: a.algorithm.NewReplica(),
		address: step.Address{Script: a.algorithm.Script(), Rule: a.rule.Name, Key: key},
	}
	if key == "" {
		r.keyLimit = new(keyLimit) // It is never freed.
	} else if a.limiter.mirrored.take() {
		r.keyLimit = &a.limiter.mirrored
	}
	return r
}

// push adds a request, which goes out when the cell is unlocked.
func (r *remote) push(q step.Request) *request {
	pushed := &request{Request: q}
	r.requests = append(r.requests, pushed)
	return pushed
}

// submit passes an update on to the store. The ticket is from the given source.
func (r *remote) submit(u step.Update, from source, now int64) *request {
	if u.Kind == step.Pause || u.Throttled {
		r.dropBuffer(now)
	}
	if r.rule.Inflight > 0 && u.Kind == step.Cancel {
		// The next run states what is held, and the waiters may then have room.
		r.held, r.stale, r.askAt = max(r.held-u.Ticket.Cost, 0), true, 0
		r.mirror = nil
		r.inOutage.update(now, u)
		return nil
	}
	if u.Kind != step.Cancel {
		r.askAt = min(r.askAt, r.askedAt+minPoll) // The update may have made room.
	}
	if from >= fromOutage && (u.Kind == step.Cancel || u.Kind == step.Settle) {
		if r.inOutage != nil || u.Cost <= u.Ticket.Cost {
			r.inOutage.update(now, u)
			return nil
		}
		// The outage is over, and the store has been told of the estimate alone.
		u.Cost, u.Ticket = u.Cost-u.Ticket.Cost, step.Ticket{}
	}
	q := r.push(step.Request{Update: u})
	if q.from = from; from >= fromOutage {
		q.Ticket, q.portion.ticket = step.Ticket{}, u.Ticket // Only the outage counter knows this ticket.
	}
	return q
}

func (r *remote) cancel(p portion, now int64) {
	r.submit(step.Update{Kind: step.Cancel, Ticket: p.ticket}, p.from, now)
}

func (r *remote) dropBuffer(now int64) {
	r.pauses++
	r.giveBack(math.MaxInt64, 0, now)
}

// counter returns this process's best idea of the key's count. Only peek at it.
func (r *remote) counter(now int64) step.Counter {
	if r.inOutage != nil && r.inOutage.Counter != nil {
		return r.inOutage
	}
	if r.mirror == nil {
		r.mirror = r.replica.Counter(r.rate(r.cell), now, 1, r.held)
	}
	return r.mirror
}

// retire reports whether the key may be forgotten, and if so gives up what it holds.
func (r *remote) retire(now int64) bool {
	if r.sending || len(r.requests) > 0 || len(r.buffer) > 0 || r.held > 0 {
		return false
	}
	if rate := r.rate(r.cell); r.keyLimit != nil && (now < r.heardAt+max(rate.Period, step.MinMemory) || now < r.counter(now).Expiry(rate)) {
		return false
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.keyLimit != nil {
		r.keyLimit.used.Add(-1)
	}
	return true
}

// Address says where the key is stored.
func (r *remote) Address() *step.Address { return &r.address }

// Encode makes a run of the earliest requests.
func (r *remote) Encode(arg []byte, rule step.Setting, most int) []byte {
	r.adopt(rule)
	r.slot.Lock()
	defer r.slot.Unlock()
	now, inForce := r.limiter.now(), r.inForce.Load()
	r.requests = slices.DeleteFunc(r.requests, func(q *request) bool { return q.abandoned })
	requests := r.inOutage.appendUnreported(r.run.Requests[:0], now)
	for r.encoded = 0; r.encoded < len(r.requests) && most > 0; r.encoded++ {
		q := r.requests[r.encoded]
		// A row of equal calls is little more work than one.
		if r.encoded%alikeCalls == 0 || !q.Repeats(requests[len(requests)-1]) {
			most--
		}
		q.Answer.Grants, requests = q.grant[:0], append(requests, &q.Request)
	}
	r.stale, r.renewAt = false, now+step.RenewEvery
	r.run = step.Run{Requests: requests, Rate: inForce.rate, Reset: inForce.Reset, Process: r.limiter.process, Held: r.held, Now: now}
	return r.replica.Encode(arg, &r.run)
}

// Decode answers the run's requests, from the reply or else by the rule's Outage.
func (r *remote) Decode(reply step.Reply) (again bool) {
	var unreadable bool
	r.slot.Lock()
	defer func() {
		if r.slot.Unlock(); unreadable {
			r.warnUnreadable()
		}
	}()
	now := r.limiter.now()
	r.run.Now, r.run.ServerTime = now, reply.ServerTime
	if reply.Err == nil && !r.replica.Decode(reply.Text, &r.run) {
		reply.Err, unreadable = step.ErrForeignKey, true
	}
	clear(r.run.Requests)

	from := fromStore
	if reply.Err == nil {
		r.heard(reply.RoundTrip)
	} else {
		if from = fromOutage; errors.Is(reply.Err, step.ErrForeignKey) {
			from = fromForeignKey
		}
		if r.keyLimit == nil && r.limiter.counted.take() {
			r.keyLimit = &r.limiter.counted // The outage counter must outlast this call.
		}
		if r.inOutage == nil {
			r.inOutage = r.newOutageCounter(now, reply.Since)
		}
		r.encoded, r.stale, r.renewAt = len(r.requests), false, now+step.RenewEvery
		if reply.Final {
			r.renewAt = math.MaxInt64
		}
	}
	r.heardAt = now

	for i := range r.encoded {
		q := r.requests[i]
		if from != fromStore {
			r.inOutage.decide(q, now)
		}
		q.from = from
		r.deliver(q, now)
	}
	rest := copy(r.requests, r.requests[r.encoded:])
	clear(r.requests[rest:])
	r.requests, r.encoded, r.sending = r.requests[:rest], 0, false
	if again = r.plan(now); !again && r.keyLimit == nil {
		r.slot.Sweep()
	}
	return again
}

// warnUnreadable logs, at most once a minute, a key that the store took for the rule's and
// so has not reported. No lock may be held, as the logger is the user's.
func (a *allowance) warnUnreadable() {
	if now, last := a.limiter.now(), a.warnedAt.Load(); now-last >= int64(time.Minute) && a.warnedAt.CompareAndSwap(last, now) {
		a.limiter.log().Warn("freq: a Redis key holds a state that cannot be read; its calls follow the outage policy", "rule", a.rule.Name)
	}
}

// heard takes note of a run that the store answered.
func (r *remote) heard(roundTrip time.Duration) {
	r.roundTrip.Store(int64(roundTrip))
	// Permits taken during an outage were not among those that this run said are held.
	r.stale = r.stale || r.run.Again || r.inOutage != nil && r.held > r.run.Held
	r.mirror, r.inOutage = nil, nil

	own := r.replica.Setting()
	setting := keySetting{cmp.Or(own.Rate, r.run.Rate), max(own.Reset, r.setting.keyReset), r.run.Reset}
	if setting != r.setting && r.setting != (keySetting{}) {
		// A Hybrid rule's count in memory only shields the store, and so may start afresh.
		r.cell.State, r.askAt = limit.State{}, 0
		r.cell.queue.wake()
		r.limiter.announce(r.allowance, r.address.Key)
	}
	r.cell.rate, r.setting = own.Rate, setting
}

// deliver passes on an answer.
func (r *remote) deliver(q *request, now int64) {
	if q.Kind == step.Take {
		if q.Answer.Outcome == step.Paused {
			r.dropBuffer(now)
		}
		if q.Answer.Allowed() {
			r.fillBuffer(q, now)
		}
	}
	if q == r.refill {
		r.refilled(q, now)
	}
	if q.Spare > 0 {
		r.leasing = false
	}
	if q.answered = true; q.done != nil {
		close(q.done)
	}
}

// fillBuffer puts what was granted in the buffer, except the part of the call that asked.
func (r *remote) fillBuffer(q *request, now int64) {
	var room [1]chunk
	granted := buffer(room[:0])
	for _, grant := range q.Answer.Grants {
		granted = append(granted, chunk{Grant: grant, received: now, count: q.Answer.Count, from: q.from})
	}
	if r.rule.Inflight > 0 {
		r.held += granted.permits()
	}
	if q.forCall {
		if q.portion = granted.take(q.Ask.Cost); q.abandoned {
			r.cancel(q.portion, now)
		}
	}
	r.buffer = append(r.buffer, granted...)
}
