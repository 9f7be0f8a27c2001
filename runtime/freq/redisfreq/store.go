package redisfreq

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// recordMargin is how long a record outlives the last resend of its run.
const recordMargin = 2 * time.Second

// A store is a [step.Store] on Redis. It passes each key to the node that holds it.
type store struct {
	client     client
	keys       keyspace
	keepRecord any // milliseconds, boxed once
	settings   settings
	reporter   reporter
	// sharded means that keys may lie on different servers, so each gets a run of its own.
	sharded atomic.Bool

	home  *node    // of every key, unless the client says which server has it
	nodes sync.Map // of address to *node
	// A Cluster client cannot say that without waiting until it has read the slots.
	slotsRead    atomic.Bool
	readingSlots pacer
}

func newStore(rdb redis.UniversalClient, c config) *store {
	s := &store{client: newClient(rdb, c.outageLimit), keys: newKeyspace(c.prefix), reporter: reporter{logger: c.logger}}
	s.keepRecord = (s.client.abandonAfter + recordMargin).Milliseconds()
	s.sharded.Store(s.client.brief == nil)
	s.settings.open(s)
	s.home = newNode(s)
	return s
}

func (s *store) Send(key step.Key) { s.send(key, false) }

func (s *store) SendAndWait(key step.Key, deadline time.Time) {
	s.send(key, deadline.IsZero() || time.Until(deadline) > s.client.briefLimit())
}

func (s *store) send(key step.Key, mayBlock bool) {
	for again := true; again; {
		address := key.Address()
		if address.Names[0] == "" {
			address.Names = s.keys.names(address)
		}
		if address.Script != &settingsScript && s.sharded.Load() && s.settings.postpone(key) {
			return
		}
		refusal := step.Reply{Err: errKeyMoving}
		if address.FailedAt.IsZero() || time.Since(address.FailedAt) > s.client.limit {
			refusal = s.route(address.Names[0]).submit(key, mayBlock)
		}
		again = refusal.Err != nil && key.Decode(refusal)
	}
}

// route returns the node that holds a key, without waiting.
func (s *store) route(key string) *node {
	var server *redis.Client
	switch rdb := s.client.rdb.(type) {
	case *redis.Ring:
		server, _ = rdb.GetShardClientForKey(key) // With no shard up, the run will say so.
	case *redis.ClusterClient:
		if s.slotsRead.Load() {
			server, _ = rdb.MasterForKey(context.Background(), key)
		} else if s.readingSlots.due(probeEvery) {
			go s.readSlots(rdb, key)
		}
	}
	if server == nil {
		return s.home
	}
	n, ok := s.nodes.Load(server.Options().Addr)
	if !ok {
		n, _ = s.nodes.LoadOrStore(server.Options().Addr, newNode(s))
	}
	return n.(*node)
}

func (s *store) readSlots(rdb *redis.ClusterClient, key string) {
	ctx, cancel := context.WithTimeout(context.Background(), s.client.abandonAfter)
	defer cancel()
	if _, err := rdb.MasterForKey(ctx, key); err == nil {
		s.slotsRead.Store(true)
	}
}
