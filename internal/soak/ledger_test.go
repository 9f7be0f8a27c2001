//go:build unix

package soak

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A ledger checks what the workers and the server report, as they report it.
type ledger struct {
	t testing.TB

	mu            sync.Mutex
	counts        map[string]int
	allowances    map[string]*allowance
	fullest       map[string]fullness // by rule
	redisRestarts []time.Time
	calls         map[string]*queuedCall
	writes        map[string]write // by id
	hedging       map[hedger]hedgeCount
	usages        []usage // of the worker that is never killed
}

type queuedCall struct {
	accepted time.Time // zero if a kill came before the worker could say so
	key      string    // as the server saw it
	finished bool
}

// A write is what a server knows a request by. With no key, each request is a new write.
type write struct{ account, key string }

type hedger struct {
	process int
	method  string
}

type hedgeCount struct{ calls, hedges int }

type usage struct{ HeapKB, Goroutines, Connections int }

func newLedger(t testing.TB) *ledger {
	return &ledger{
		t:          t,
		counts:     map[string]int{},
		allowances: map[string]*allowance{},
		fullest:    map[string]fullness{},
		calls:      map[string]*queuedCall{},
		writes:     map[string]write{},
		hedging:    map[hedger]hedgeCount{},
	}
}

func (l *ledger) count(figure string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[figure]++
}

func (l *ledger) record(process int, steady bool, e event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case e.Permit != nil:
		e.Permit.process = process
		l.granted(*e.Permit)
	case e.Accepted != "":
		l.counts["queued calls accepted"]++
		l.call(e.Accepted).accepted = time.Now()
	case e.Finished != nil:
		l.counts["queued calls delivered and called back"]++
		call := l.call(e.Finished.ID)
		assert.Equal(l.t, call.key, e.Finished.Key, "the server must have had the call, under its callback's key")
		if !call.finished && !call.accepted.IsZero() && time.Since(call.accepted) > time.Minute {
			l.counts["queued calls that took over a minute"]++
		}
		call.finished = true
	case e.Written != "":
		l.counts["writes that succeeded"]++
		if _, ok := l.writes[e.Written]; !ok {
			l.t.Errorf("write %s succeeded, and never reached the server", e.Written)
		}
	case e.Began != "":
		l.tally(hedger{process, e.Began}, hedgeCount{calls: 1})
	case e.Hedged != "":
		l.counts["hedges"]++
		l.tally(hedger{process, e.Hedged}, hedgeCount{hedges: 1})
	case e.Usage != nil && steady:
		l.usages = append(l.usages, *e.Usage)
	case e.Count != "":
		l.counts[e.Count]++
	case e.Fault != "":
		l.t.Errorf("process %d: %s", process, e.Fault)
	}
}

func (l *ledger) granted(p permit) {
	b, name := bounds[p.Rule], p.Rule+" "+p.Key
	if !b.shared {
		name += fmt.Sprint(" ", p.process)
	}
	if l.allowances[name] == nil {
		l.allowances[name] = &allowance{bound: b}
	}
	full, err := l.allowances[name].add(p, l.redisRestarts)
	assert.NoError(l.t, err)
	l.fullest[p.Rule] = l.fullest[p.Rule].max(full)
	l.counts["rule "+p.Rule+": permits"] += p.Cost
	l.counts["permits from a lease"] += p.Leased
}

// tally checks that hedges add at most a tenth to a method's calls, after a reserve of ten.
func (l *ledger) tally(h hedger, more hedgeCount) {
	sum := hedgeCount{l.hedging[h].calls + more.calls, l.hedging[h].hedges + more.hedges}
	l.hedging[h] = sum
	assert.LessOrEqual(l.t, sum.hedges, sum.calls/10+10, "the hedges of %s are over their budget", h.method)
}

// written notes that the server has carried out a write, or recognised its key.
func (l *ledger) written(id string, w write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch first, seen := l.writes[id]; {
	case !seen:
		l.writes[id] = w
		l.counts["writes carried out"]++
	case w.key != "" && w == first:
		l.counts["writes recognised by their key"]++
	default:
		l.t.Errorf("write %s was carried out twice: as %+v and as %+v", id, first, w)
	}
}

func (l *ledger) call(id string) *queuedCall {
	if l.calls[id] == nil {
		l.calls[id] = new(queuedCall)
	}
	return l.calls[id]
}

func (l *ledger) delivered(id, key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	call := l.call(id)
	assert.Contains(l.t, []string{"", key}, call.key, "a queued call keeps one idempotency key")
	call.key = key
}

func (l *ledger) uploaded(whole bool) {
	assert.True(l.t, whole, "an upload ended cleanly with the wrong bytes")
	l.count("uploads received whole")
}

// redisStopped is called while Redis is down, so between its old and new counts.
func (l *ledger) redisStopped() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.redisRestarts = append(l.redisRestarts, time.Now())
	l.counts["Redis restarts"]++
}

// unexercised returns the figures that a check needs, and that are still zero.
func (l *ledger) unexercised() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc([]string{
		"workers killed", "workers stalled", "Redis restarts", "Redis freezes", "server faults", "queued calls accepted",
		"uploads received whole", "downloads read whole", "rule read: refusals", "rule search: permits", "rule read: permits",
		"rule ranked: permits", "rule shared: permits", "rule local: permits", "vendor followed: requests", "permits from a lease",
		"high calls passed", "low calls", "hedges", "lookups read whole", "writes that succeeded", "writes whose reply was lost",
		"writes recognised by their key", "status pages with every part",
	}, func(figure string) bool { return l.counts[figure] > 0 })
}

// checkShares judges what holds only on the whole, as a stall or a restart can delay any
// one call or have it throttled. A short run has too few calls for that.
func (l *ledger) checkShares() {
	const enough = 1000
	l.mu.Lock()
	defer l.mu.Unlock()
	if high, low := l.counts["high calls"], l.counts["low calls"]; min(high, low) >= enough {
		highShare, lowShare := float64(l.counts["high calls passed"])/float64(high), float64(l.counts["low calls passed"])/float64(low)
		assert.GreaterOrEqual(l.t, highShare, 1.25*lowShare, "high calls fare no better than low ones")
	}
	for rule := range vendors {
		if requests := l.counts["vendor "+rule+": requests"]; requests >= enough {
			assert.LessOrEqual(l.t, l.counts["vendor "+rule+": throttles"], requests/10, "vendor %s throttles too much", rule)
		}
	}
}

// checkFinished wants a callback for every accepted call. It must wait until the queues
// have drained, as queued calls are Low and may starve while direct ones take every permit.
func (l *ledger) checkFinished() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, call := range l.calls {
		if !call.finished && !call.accepted.IsZero() {
			l.t.Errorf("queued call %s is lost: it was accepted %v ago", id, time.Since(call.accepted))
		}
	}
}

// A leak raises the least that a worker uses in a stretch of samples, one a second, which
// a passing load does not. Pools, tables and the status page's five minutes of history
// are left to fill during the warm-up, or the first half of a shorter run.
const stretch, warmUp = 20, 320

var leeway = usage{HeapKB: 1024, Goroutines: 12, Connections: 6}

// levels returns the least use in the stretch after the warm-up, and in the latest.
func (l *ledger) levels() (early, late usage, ok bool) {
	if len(l.usages) < 3*stretch {
		return usage{}, usage{}, false
	}
	warm := l.usages[min(len(l.usages)/2, warmUp):]
	return extreme(warm[:stretch], slices.Min), extreme(warm[len(warm)-stretch:], slices.Min), true
}

func extreme(usages []usage, of func([]int) int) usage {
	var heap, goroutines, connections []int
	for _, u := range usages {
		heap, goroutines, connections = append(heap, u.HeapKB), append(goroutines, u.Goroutines), append(connections, u.Connections)
	}
	return usage{of(heap), of(goroutines), of(connections)}
}

func (l *ledger) checkFlat() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if early, late, ok := l.levels(); ok {
		assert.LessOrEqual(l.t, late.HeapKB, early.HeapKB+leeway.HeapKB, "the heap grows")
		assert.LessOrEqual(l.t, late.Goroutines, early.Goroutines+leeway.Goroutines, "goroutines pile up")
		assert.LessOrEqual(l.t, late.Connections, early.Connections+leeway.Connections, "connections pile up")
	}
}

func (l *ledger) print() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, figure := range slices.Sorted(maps.Keys(l.counts)) {
		l.t.Logf("%8d %s", l.counts[figure], figure)
	}
	for _, rule := range slices.Sorted(maps.Keys(l.fullest)) {
		l.t.Logf("rule %s: %3.0f%% of the bound in the fullest spans of %v", rule, l.fullest[rule], spans)
	}
	if early, late, ok := l.levels(); ok {
		l.t.Logf("the steady worker used at least %+v early and %+v late, and at most %+v", early, late, extreme(l.usages, slices.Max))
	} else {
		l.t.Log("the run was too short to judge growth")
	}
}
