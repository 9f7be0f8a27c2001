package redisfreq

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq"
)

const (
	outageBegan = "Redis is out of reach"
	outageEnded = "Redis is back"
)

// eachSilentClient runs a test in a bubble, where times are exact, with each kind
// of client. Its server is slow to accept and then never answers.
func eachSilentClient(t *testing.T, test func(*testing.T, redis.UniversalClient)) {
	dial := func(context.Context, string, string) (net.Conn, error) {
		time.Sleep(200 * time.Millisecond)
		conn, _ := net.Pipe()
		return conn, nil
	}
	const addr = "127.0.0.1:0"
	for name, open := range map[string]func() redis.UniversalClient{
		"default": func() redis.UniversalClient { return redis.NewClient(&redis.Options{Addr: addr, Dialer: dial}) },
		"no timeouts": func() redis.UniversalClient {
			return redis.NewClient(&redis.Options{Addr: addr, Dialer: dial, ReadTimeout: -2, WriteTimeout: -2})
		},
		"cluster": func() redis.UniversalClient {
			return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{addr}, Dialer: dial})
		},
		"ring": func() redis.UniversalClient {
			return redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": addr}, Dialer: dial})
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) { test(t, closing(t, open())) })
		})
	}
}

func TestNoCallOutlastsTheFirstConnection(t *testing.T) {
	eachSilentClient(t, func(t *testing.T, rdb redis.UniversalClient) {
		var log logbook
		gate := newGate(t, New(rdb, log.option()), hourly(10_000))
		var wg sync.WaitGroup
		for i := range 3 * maxBatch {
			wg.Go(func() {
				start := time.Now()
				decision, err := gate.Take(t.Context())
				assert.NoError(t, err)
				assert.True(t, decision.Outage)
				assert.LessOrEqual(t, time.Since(start), 2*time.Second)
				if i == 0 {
					assert.Equal(t, 2*time.Second, time.Since(start))
				}
			})
			time.Sleep(300 * time.Microsecond)
		}
		wg.Wait()
		require.Equal(t, 1, log.count(outageBegan))
		require.Contains(t, log.String(), "no answer in time (the outage limit is 250ms)")
	})
}

func TestShortDeadlinesHoldAndStillRevealAnOutage(t *testing.T) {
	eachSilentClient(t, func(t *testing.T, rdb redis.UniversalClient) {
		var log logbook
		gate := newGate(t, New(rdb, log.option()), hourly(10_000))
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := gate.Take(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, 50*time.Millisecond, time.Since(start))
		require.Empty(t, log.String())

		time.Sleep(2 * time.Second)
		require.Equal(t, 1, log.count(outageBegan))
	})
}

func TestDuringAnOutageNoCallWaitsAndProbesArePaced(t *testing.T) {
	eachSilentClient(t, func(t *testing.T, rdb redis.UniversalClient) {
		var log logbook
		var trips atomic.Int64
		rdb.AddHook(tripHook(func([]redis.Cmder) { trips.Add(1) }))
		rule := hourly(1)
		rule.Outage = freq.Pass() // which leaves nothing to tell Redis later
		gate := newGate(t, New(rdb, log.option()), rule)
		mustPass(t, gate)
		trips.Store(0)

		start := time.Now()
		for range 500 {
			require.True(t, mustPass(t, gate).Outage)
			time.Sleep(10 * time.Millisecond)
		}
		require.Equal(t, 5*time.Second, time.Since(start))
		require.LessOrEqual(t, trips.Load(), int64(3))
		time.Sleep(time.Minute)
		trips.Store(0)
		time.Sleep(time.Minute)
		require.Zero(t, trips.Load(), "only calls set off probes")
		require.Equal(t, 1, log.count("\n"))
	})
}

func TestStrangeReplyIsAnOutage(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	for _, reply := range []string{"", "OK", "2 0 0 0,", "1 0 0 0", "1 0 0 0,0:0:", "1 0 0 0 0,0:", "1 0 0 0,9:", "?"} {
		var log logbook
		rdb := connect(t, addr)
		rdb.AddHook(tripHook(func(runs []redis.Cmder) {
			args := runs[0].Args()
			args[0], args[1] = "eval", fmt.Sprintf("return %q", reply)
		}))
		require.True(t, mustPass(t, newGate(t, New(rdb, noOutage, log.option()), hourly(1))).Outage, reply)
		require.Contains(t, log.String(), errBadReply.Error())
	}
}
