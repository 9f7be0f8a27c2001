package redisfreq

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// firstConnection is how many times the outage limit it may take to reach a server for
	// the first time, which includes the handshake and fetching credentials.
	firstConnection = 8
	// ticks is how many parts the outage limit is counted in.
	ticks = 5
)

// A client makes round trips, and says when one has taken too long.
type client struct {
	rdb redis.UniversalClient
	// brief is rdb with a short timeout. Cluster and Ring clients have none, as they share
	// locks and look-ups with the program's other commands, and so cannot keep one.
	brief *redis.Client
	limit time.Duration
	// abandonAfter ends a round trip that nobody waits for any more. Until then it may
	// still set up a connection for later ones.
	abandonAfter time.Duration
	connecting   *atomic.Int64 // how long the last new connection took
}

func newClient(rdb redis.UniversalClient, limit time.Duration) client {
	limit = min(limit, 24*time.Hour)
	c := client{rdb: rdb, limit: limit, connecting: new(atomic.Int64), abandonAfter: max(10*time.Second, (firstConnection+2)*limit)}
	if single, ok := rdb.(*redis.Client); ok {
		// These copies share the pool, and the program's commands keep their own timeouts.
		c.rdb, c.brief = single.WithTimeout(c.abandonAfter), single.WithTimeout(c.briefLimit())
	}
	return c
}

func (c *client) briefLimit() time.Duration { return c.limit / ticks }

// A path is what is known of the way to a server.
type path struct {
	reached   time.Time // when it last answered; zero if it never has
	roundTrip time.Duration
}

func (p *path) add(t trip) {
	if roundTrip := t.took - t.connecting; p.reached.IsZero() || roundTrip < p.roundTrip {
		p.roundTrip = roundTrip
	} else {
		p.roundTrip += (roundTrip - p.roundTrip) / 8
	}
	p.reached = t.began.Add(t.took)
}

// isNear reports whether a brief try is likely to find a connection, and get its answer.
func (c *client) isNear(p path) bool {
	return c.brief != nil && p.roundTrip < c.briefLimit()/10 && !p.reached.IsZero() && time.Since(p.reached) < time.Minute
}

// connectLimit is how long a run may take to be written.
func (c *client) connectLimit(p path) time.Duration {
	if p.reached.IsZero() {
		return firstConnection * c.limit
	}
	// A new connection takes about five round trips, and what the last one took.
	return min(c.limit+max(5*p.roundTrip, 2*time.Duration(c.connecting.Load())), firstConnection*c.limit)
}

// A trip is how a round trip went. The runs have the replies.
type trip struct {
	began      time.Time
	took       time.Duration
	connecting time.Duration // the part of took before the runs were written
	err        error         // set if the trip was given up
}

// tryBriefly sends the runs on the caller's goroutine. After an error, they are to be sent again.
func (c *client) tryBriefly(l *lane, runs []run) trip {
	t := trip{began: time.Now()}
	// Setting a timer can wake a thread, so one context serves a lane's tries for a while.
	if l.brief == nil || t.began.Sub(l.briefSince) > c.briefLimit()/4 {
		if l.endBrief != nil {
			l.endBrief()
		}
		l.brief, l.endBrief = context.WithTimeout(context.Background(), c.briefLimit())
		l.briefSince = t.began
	}
	eval(l.brief, c.brief, runs, nil)
	t.took, t.err = time.Since(t.began), runs[0].err
	return t
}

// try sends the runs, and gives up once Redis has had the outage limit to answer. Time for
// which the runs were not yet written, or this process could not run, is not held against it.
// Spent is what an earlier try of these runs took.
func (c *client) try(runs []run, p path, spent time.Duration) trip {
	t := trip{began: time.Now()}
	sent, done, stamp := slices.Clone(runs), make(chan time.Duration, 1), &writeStamp{began: t.began}
	go func() {
		// No caller's context is used, as its end would fail the others.
		ctx, cancel := context.WithTimeout(context.Background(), c.abandonAfter)
		defer cancel()
		eval(ctx, c.rdb, sent, stamp)
		if written := stamp.at.Load(); written > int64(c.limit/ticks) && sent[0].err == nil {
			c.connecting.Store(written) // Even a trip that was given up shows what the next may need.
		}
		done <- time.Since(t.began)
	}()

	tick := c.limit / ticks
	spent = min(spent, tick)
	timer := time.NewTimer(tick)
	defer timer.Stop()
	for left, written, last := c.connectLimit(p)-spent, int64(0), t.began; left > 0; timer.Reset(min(tick, left)) {
		select {
		case t.took = <-done:
			copy(runs, sent)
			t.connecting = time.Duration(max(stamp.at.Load()-1, 0))
			return t
		case <-timer.C:
		}
		runtime.Gosched() // This lets a crowd of goroutines, which may hold up the reply, hold up the count too.
		now := time.Now()
		passed := now.Sub(last)
		if at := stamp.at.Load(); at != written {
			left, written, passed = c.limit-spent, at, min(passed, now.Sub(t.began)-time.Duration(max(at-1, 0)))
		}
		if now.Sub(last) > 2*tick {
			passed = tick / 8 // The process was paused or overloaded.
		}
		left, last = left-passed, now
	}
	t.took, t.err = time.Since(t.began), fmt.Errorf("no answer in time (the outage limit is %v)", c.limit)
	for i := range runs {
		runs[i].err = t.err
	}
	return t
}

// A writeStamp stands for the runs' number in their commands. The client asks for its text
// only when it has a connection and writes to it, which is how that moment is known.
type writeStamp struct {
	number int64
	began  time.Time
	at     atomic.Int64 // one more than the time from began to the first write; 0 before
}

func (s *writeStamp) MarshalBinary() ([]byte, error) {
	s.at.CompareAndSwap(0, 1+int64(time.Since(s.began)))
	return strconv.AppendInt(nil, s.number, 10), nil
}

func (s *writeStamp) String() string { return strconv.FormatInt(s.number, 10) }

// eval gives each run its reply or error. It sends a script's text where a server does not
// know it, which go-redis does not do inside a pipeline. The stamp may be nil.
func eval(ctx context.Context, rdb redis.UniversalClient, runs []run, stamp *writeStamp) {
	defer func() {
		if v := recover(); v != nil {
			for i := range runs {
				runs[i].err = fmt.Errorf("the client panicked: %v", v)
			}
		}
	}()
	cmds := make([]*redis.StringCmd, len(runs))
	for i := range runs {
		r := &runs[i]
		if stamp != nil {
			stamp.number, r.args = r.args[r.number].(int64), slices.Clone(r.args)
			r.args[r.number] = stamp
		}
		cmds[i] = newCmd(ctx, "evalsha", programOf(r.script).digest, r.args)
	}
	process(ctx, rdb, cmds)

	var again []*redis.StringCmd
	for i, cmd := range cmds {
		if err := cmd.Err(); err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
			cmds[i] = newCmd(ctx, "eval", programOf(runs[i].script).text, slices.Clone(runs[i].args))
			again = append(again, cmds[i])
		}
	}
	if len(again) > 0 {
		cmp.Or(stamp, new(writeStamp)).at.Store(0) // Redis has answered, so its time starts anew.
		process(ctx, rdb, again)
	}
	for i, cmd := range cmds {
		runs[i].reply, runs[i].err = cmd.Result()
	}
}

func newCmd(ctx context.Context, name, script any, args []any) *redis.StringCmd {
	const firstKey = 3
	args[0], args[1] = name, script
	cmd := redis.NewStringCmd(ctx, args...)
	cmd.SetFirstKeyPos(firstKey)
	return cmd
}

// process leaves any error on the commands.
func process(ctx context.Context, rdb redis.UniversalClient, cmds []*redis.StringCmd) {
	if len(cmds) == 1 {
		cmds[0].SetErr(rdb.Process(ctx, cmds[0]))
		return
	}
	pipe := rdb.Pipeline()
	for _, cmd := range cmds {
		_ = pipe.Process(ctx, cmd)
	}
	_, _ = pipe.Exec(ctx)
}
