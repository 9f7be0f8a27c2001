package redisfreq

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

const (
	probeEvery = 250 * time.Millisecond
	// trustFor is how long a failure is taken to say that a node is still out. After that,
	// calls try it themselves, so that the first one after a quiet spell is not refused.
	trustFor    = time.Second
	remindEvery = time.Minute
)

// An outage is a time in which a node does not serve. It is guarded by the node's lock.
type outage struct {
	refusal  step.Reply
	failedAt time.Time // when a run or a probe last failed
	probing  bool
	logged   bool
	address  step.Address // of a key that failed
}

// checkOutage returns an error if keys are not to be sent, and then sets off a probe if one
// is due. It needs the lock.
func (n *node) checkOutage() step.Reply {
	o := n.outage
	if o == nil {
		return step.Reply{}
	}
	if age := time.Since(o.failedAt); !o.probing && age > trustFor {
		return step.Reply{}
	} else if !o.probing && age >= probeEvery {
		o.probing = true
		go n.probe(o, &probeKey{o.address}, n.path)
	}
	return o.refusal
}

// A probeKey is a key that failed, without its requests. Its run goes to the same server,
// reads the same keys and writes a record, so it fails for as long as they would.
type probeKey struct{ address step.Address }

func (k *probeKey) Address() *step.Address                          { return &k.address }
func (k *probeKey) Encode(arg []byte, _ step.Setting, _ int) []byte { return arg }
func (k *probeKey) Decode(step.Reply) bool                          { return false }

func (n *node) probe(o *outage, key step.Key, p path) {
	n.reportOutage()
	n.reloadSlots()
	l := newLane()
	runs := n.split(l, []step.Key{key})
	t := n.client.try(runs, p, 0)
	err := runs[0].err
	n.foundSharded(&runs[0])
	if reply, changed := strings.CutPrefix(runs[0].reply, "?"); changed && err == nil {
		n.settings.learn(reply, runs[0].version)
		err = errBadReply // Nothing was written, so the next probe must tell.
	} else if err == nil {
		_, err = runs[0].parse(l.number)
	}
	if err == nil || isAboutTheKey(err) {
		n.served(t, err == nil)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	o.probing, o.failedAt = false, time.Now()
}

// reloadSlots has a Cluster client look for a new master, which it would otherwise do only
// once its own, much longer, timeouts had run out.
func (s *store) reloadSlots() {
	if rdb, ok := s.client.rdb.(*redis.ClusterClient); ok && s.slotsRead.Load() {
		rdb.ReloadState(context.Background())
	}
}

// served takes note of an answer, which ends any outage that began before its trip did. It
// returns the usual round trip.
func (n *node) served(t trip, measured bool) time.Duration {
	n.mu.Lock()
	if measured {
		n.path.add(t)
	}
	o, roundTrip := n.outage, n.path.roundTrip
	ended := o != nil && !t.began.Before(o.failedAt)
	if ended {
		n.outage = nil
	}
	n.mu.Unlock()
	if ended {
		n.reporter.log().Info("redisfreq: Redis is back", "outage", time.Since(o.refusal.Since))
	}
	return roundTrip
}

// beginOutage returns the outage, and the keys that were waiting to be sent.
func (n *node) beginOutage(err error, t trip, failed *step.Address) (refusal step.Reply, waiting []step.Key) {
	// Only the text is kept: a caller must neither take the error for the end of its own
	// context nor find keys in it.
	cause := errors.New("redisfreq: " + redact(cmp.Or(err, errBadReply).Error()))
	n.mu.Lock()
	if n.outage == nil {
		n.outage = &outage{refusal: step.Reply{Err: cause, Since: t.began}}
	}
	// A program that is ending may close its client under a run that no call waits for. So
	// a closed client is reported only if calls go on.
	n.outage.refusal.Final = errors.Is(err, redis.ErrClosed)
	n.outage.failedAt, n.outage.address = time.Now(), *failed
	refusal, waiting, n.waiting = n.outage.refusal, n.waiting, nil
	n.mu.Unlock()

	n.reloadSlots()
	if !refusal.Final || time.Since(refusal.Since) >= probeEvery {
		n.reportOutage()
	}
	return refusal, waiting
}

// reportOutage logs an outage, once.
func (n *node) reportOutage() {
	n.mu.Lock()
	o := n.outage
	var cause error
	if o != nil && !o.logged {
		o.logged, cause = true, o.refusal.Err
	}
	n.mu.Unlock()
	if cause != nil {
		n.reporter.log().Warn("redisfreq: Redis is out of reach; rules follow their outage policy", "error", cause)
	}
}

// A reporter logs what is wrong with Redis.
type reporter struct {
	logger *slog.Logger // nil is the default logger of the moment

	foreignKeys, movingKeys, losses pacer
}

// foreignKey returns the error for a key that holds something else.
func (r *reporter) foreignKey(rule string) error {
	if r.foreignKeys.due(remindEvery) {
		r.log().Warn("redisfreq: a Redis key holds something else; its calls follow the outage policy", "rule", rule)
	}
	return step.ErrForeignKey
}

// keyMoving returns the error for a key whose slot is being moved.
func (r *reporter) keyMoving(rule string) error {
	if r.movingKeys.due(remindEvery) {
		r.log().Warn("redisfreq: a key's slot is being moved; its calls follow the outage policy meanwhile", "rule", rule)
	}
	return errKeyMoving
}

func (r *reporter) dataLost() {
	if r.losses.due(remindEvery) {
		r.log().Warn("redisfreq: Redis has lost keys to a restart, flush or eviction; their limits start afresh")
	}
}

func (r *reporter) log() *slog.Logger { return cmp.Or(r.logger, slog.Default()) }

// A pacer spaces out something that many calls would set off.
type pacer struct {
	mu   sync.Mutex
	next time.Time
}

func (p *pacer) due(every time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Before(p.next) {
		return false
	}
	p.next = now.Add(every)
	return true
}
