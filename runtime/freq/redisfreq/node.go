package redisfreq

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

const (
	// laneCount is how many batches may be under way to one node. With two, this process
	// prepares one while Redis works on the other; more only makes them smaller.
	laneCount = 2
	// These keep a run, during which Redis serves nobody else, to a few milliseconds.
	maxBatch    = 256 // keys
	maxRequests = 1024
)

var errKeyMoving = errors.New("the key's slot is being moved")

// A node is one server. It sends a key at once if a lane is free, and otherwise gathers
// keys until one is. Its goroutines run only while there are keys to send.
type node struct {
	*store

	mu      sync.Mutex
	free    []*lane
	waiting []step.Key // empty whenever a lane is free
	path    path
	outage  *outage // nil while the node serves
}

func newNode(s *store) *node {
	n := &node{store: s}
	for range laneCount {
		n.free = append(n.free, newLane())
	}
	return n
}

// submit sends a key, or returns the outage that stands in its way.
func (n *node) submit(key step.Key, mayBlock bool) step.Reply {
	n.mu.Lock()
	if refusal := n.checkOutage(); refusal.Err != nil {
		n.mu.Unlock()
		return refusal
	}
	if len(n.free) == 0 {
		n.waiting = append(n.waiting, key)
		n.mu.Unlock()
		return step.Reply{}
	}
	l, path := n.free[len(n.free)-1], n.path
	n.free = n.free[:len(n.free)-1]
	brief := mayBlock && n.outage == nil && n.client.isNear(path)
	n.mu.Unlock()

	keys := []step.Key{key}
	if !brief {
		go n.drain(l, keys)
		return step.Reply{}
	}
	// A lone caller near Redis is spared the switches between goroutines, which take as
	// long as the round trip. If it has no answer soon, a goroutine sends the runs again.
	runs := n.split(l, keys)
	t := n.client.tryBriefly(l, runs)
	if t.err != nil {
		go func() {
			n.conclude(l, runs, n.client.try(runs, path, t.took))
			n.drain(l, n.next(l))
		}()
		return step.Reply{}
	}
	n.conclude(l, runs, t)
	if keys = n.next(l); keys != nil {
		go n.drain(l, keys)
	}
	return step.Reply{}
}

func (n *node) drain(l *lane, keys []step.Key) {
	for ; keys != nil; keys = n.next(l) {
		n.mu.Lock()
		path := n.path
		n.mu.Unlock()
		runs := n.split(l, keys)
		n.conclude(l, runs, n.client.try(runs, path, 0))
	}
}

// next returns the lane's next batch, or frees the lane.
func (n *node) next(l *lane) []step.Key {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.waiting) == 0 {
		n.free, n.waiting = append(n.free, l), nil
		return nil
	}
	size := min(len(n.waiting), maxBatch)
	keys := n.waiting[:size:size]
	n.waiting = n.waiting[size:]
	return keys
}

// conclude passes each key its reply.
func (n *node) conclude(l *lane, runs []run, t trip) {
	var again []step.Key
	decode := func(keys []step.Key, reply step.Reply) {
		for _, key := range keys {
			if key.Decode(reply) {
				again = append(again, key)
			}
		}
	}
	roundTrip, noted := time.Duration(0), false
	for i := range runs {
		r := &runs[i]
		parsed, err := result{}, r.err
		if err == nil && !strings.HasPrefix(r.reply, "?") {
			parsed, err = r.parse(l.number)
		}
		if !noted && (err == nil || isAboutTheKey(err)) {
			roundTrip, noted = n.served(t, err == nil), true
		}
		switch {
		case err == nil && parsed.texts == nil && n.settings.learn(r.reply[1:], r.version):
			again = append(again, r.keys...)
		case err == nil && parsed.texts != nil:
			if l.recorded(r.record) && parsed.previous == 0 {
				n.reporter.dataLost()
			}
			for k, text := range parsed.texts {
				reply := step.Reply{Text: text, ServerTime: parsed.serverTime, RoundTrip: roundTrip}
				if text == foreign {
					reply.Err = n.reporter.foreignKey(r.keys[k].Address().Rule)
				}
				decode(r.keys[k:k+1], reply)
			}
		case n.foundSharded(r):
			again = append(again, r.keys...)
		case isAboutTheKey(err):
			r.keys[0].Address().FailedAt = time.Now()
			decode(r.keys, step.Reply{Err: n.reporter.keyMoving(r.keys[0].Address().Rule)})
		default:
			refusal, waiting := n.beginOutage(err, t, r.keys[0].Address())
			decode(slices.Concat(r.keys, waiting), refusal)
		}
	}
	for _, key := range again {
		n.Send(key)
	}
}

// foundSharded reports whether a run was turned back as its keys lie in several slots. Some
// hosted clusters have one address, and so a plain client.
func (s *store) foundSharded(r *run) bool {
	found := r.err != nil && !r.sharded && redis.HasErrorPrefix(r.err, "CROSSSLOT")
	if found {
		s.sharded.Store(true)
	}
	return found
}

// isAboutTheKey reports whether a Cluster has declined a run because its slot is moving.
func isAboutTheKey(err error) bool {
	return err != nil && (redis.HasErrorPrefix(err, "TRYAGAIN") || redis.HasErrorPrefix(err, "ASK "))
}
