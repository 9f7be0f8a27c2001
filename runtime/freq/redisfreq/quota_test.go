package redisfreq_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
)

// A quotaFleet is limiters that share one quota, as processes do.
type quotaFleet struct {
	*testing.T
	server   *redistest.Server
	rdb      *redis.Client
	limiters []*freq.Limiter
	gates    []*freq.Gate
}

func newQuotaFleet(t *testing.T, size int, rule freq.Rule) *quotaFleet {
	if testing.Short() {
		t.Skip("needs redis-server")
	}
	f := &quotaFleet{T: t, server: redistest.New(t)}
	rule.Name, rule.Quota, rule.Mode = "quota", true, freq.Cluster
	for range size {
		rdb := redis.NewClient(&redis.Options{Addr: f.server.Addr})
		t.Cleanup(func() { _ = rdb.Close() })
		limiter := redisfreq.New(rdb, redisfreq.WithOutageLimit(3*time.Second), redisfreq.WithLogger(slog.New(slog.DiscardHandler)))
		gate, err := limiter.Gate(rule)
		require.NoError(t, err)
		f.rdb, f.limiters, f.gates = rdb, append(f.limiters, limiter), append(f.gates, gate)
	}
	return f
}

// call makes one call in process i, and returns once Redis has heard of its reply.
func (f *quotaFleet) call(i int, reply freq.Reply) {
	f.Helper()
	permit, err := f.gates[i].Acquire(f.Context(), freq.Terms{})
	require.NoError(f, err)
	permit.Finish(f.Context(), reply)
	f.usage(i)
}

func (f *quotaFleet) usage(i int) freq.Usage {
	f.Helper()
	usage, err := f.limiters[i].Usage(f.Context(), "quota")
	require.NoError(f, err)
	return usage
}

// drain has every process call at once until it is refused, and returns how many calls passed.
func (f *quotaFleet) drain(workers int, reply freq.Reply, charges ...freq.Charge) int {
	var passed atomic.Int64
	var wg sync.WaitGroup
	for i := range workers * len(f.gates) {
		wg.Go(func() {
			for {
				permit, err := f.gates[i%len(f.gates)].Acquire(f.Context(), freq.Terms{Wait: freq.NoWait}, charges...)
				if err != nil {
					return
				}
				passed.Add(1)
				permit.Finish(f.Context(), reply)
			}
		})
	}
	wg.Wait()
	return int(passed.Load())
}

func (f *quotaFleet) storedKeys() []string {
	keys, err := f.rdb.Keys(f.Context(), "retrygen:q1:quota:*").Result()
	require.NoError(f, err)
	return keys
}

func reported(limit, remaining int, reset time.Duration) freq.Reply {
	reply := freq.Reply{Header: http.Header{}}
	standin.Seconds(reply.Header, standin.Standing{Limit: limit, Remaining: remaining, Reset: reset})
	return reply
}

func TestProcessesShareAQuotaExactly(t *testing.T) {
	f := newQuotaFleet(t, 4, freq.Rule{Limit: 1500, Period: time.Hour})
	assert.Equal(t, 1500, f.drain(16, freq.Reply{}))
}

// The log in Redis, however it is cut into snapshots, must decide as one key in memory does.
func TestAQuotaInRedisDecidesAsInMemory(t *testing.T) {
	rule := freq.Rule{Name: "quota", Quota: true, Limit: 2000, Period: time.Hour}
	f, random := newQuotaFleet(t, 3, rule), rand.New(rand.NewPCG(1, 2))
	memory, err := freq.New().Gate(rule)
	require.NoError(t, err)
	for range 300 {
		i, cost, end := random.IntN(3), 1+random.IntN(60), random.IntN(4)
		var counts [2]int
		for j, gate := range []*freq.Gate{memory, f.gates[i]} {
			permit, err := gate.Acquire(t.Context(), freq.Terms{Wait: freq.NoWait}, freq.Cost(cost))
			if counts[j] = permit.Decision.Count; err != nil {
				counts[j] = -counts[j]
			} else if end == 0 {
				permit.Cancel()
			} else {
				permit.Finish(t.Context(), freq.Reply{})
				permit.Settle(t.Context(), "quota", int64(cost/end))
			}
		}
		f.usage(i)
		require.Equal(t, counts[0], counts[1])
	}
}

func TestWhatOneProcessLearnsAllKnow(t *testing.T) {
	f := newQuotaFleet(t, 2, freq.Rule{})
	f.call(0, reported(100, 7, time.Hour))
	assert.Equal(t, 100, f.usage(1).Rate.Limit)
	assert.Equal(t, 93, f.usage(1).Used)

	f.call(0, freq.Reply{Throttled: true, RetryAfter: time.Minute})
	_, err := f.gates[1].Try(t.Context())
	var refusal *freq.LimitError
	require.ErrorAs(t, err, &refusal)
	assert.True(t, refusal.Paused)

	require.NoError(t, f.limiters[1].Reset(t.Context(), "quota"))
	_, err = f.gates[0].Try(t.Context())
	assert.NoError(t, err)
}

func TestAQuotasKeyInRedisIsHashedSmallAndShortLived(t *testing.T) {
	f := newQuotaFleet(t, 8, freq.Rule{Limit: 3000, Period: 10 * time.Second, Follow: freq.FollowHeaders()})
	f.drain(32, reported(1e6, 1e5, time.Hour), freq.Key("sk-secret"))
	keys := f.storedKeys()
	require.Len(t, keys, 1)
	assert.NotContains(t, keys[0], "secret")
	assert.Eventually(t, func() bool { return f.rdb.StrLen(t.Context(), keys[0]).Val() <= 900 }, 5*time.Second, 10*time.Millisecond)
	assert.InDelta(t, 90, f.rdb.TTL(t.Context(), keys[0]).Val().Minutes(), 31, "the report's hour, and how long it lingers")
}

func TestAKeysOwnRateOutlivesItsCount(t *testing.T) {
	f := newQuotaFleet(t, 3, freq.Rule{Limit: 100, Period: time.Minute})
	require.NoError(t, f.limiters[0].SetRate(t.Context(), "quota", freq.Rate{Limit: 5, Period: time.Minute}, "a"))
	f.gates = f.gates[:2]
	assert.Equal(t, 5, f.drain(2, freq.Reply{}, freq.Key("a")))
	ttl := func() time.Duration { return f.rdb.TTL(t.Context(), f.storedKeys()[0]).Val() }
	assert.Negative(t, ttl())

	require.NoError(t, f.limiters[2].SetRate(t.Context(), "quota", freq.Rate{}, "a"))
	assert.Eventually(t, func() bool { return ttl() > 0 }, 5*time.Second, 10*time.Millisecond)
	assert.Equal(t, 95, f.drain(2, freq.Reply{}, freq.Key("a")))
}

func TestAFleetThatLosesRedisKeepsToItsQuota(t *testing.T) {
	f := newQuotaFleet(t, 4, freq.Rule{Limit: 400, Period: time.Hour})
	for i := range 40 {
		f.call(i%4, freq.Reply{})
	}
	f.server.Stop()
	assert.InDelta(t, 360, f.drain(1, freq.Reply{}), 4)
}

func TestAForeignKeyUnderAQuotaIsLeftAlone(t *testing.T) {
	f := newQuotaFleet(t, 1, freq.Rule{Limit: 400, Period: time.Hour})
	f.call(0, freq.Reply{})
	key, ctx := f.storedKeys()[0], context.Background()
	require.NoError(t, f.rdb.Set(ctx, key, "not ours", 0).Err())
	decision, err := f.gates[0].Take(ctx)
	require.NoError(t, err)
	assert.True(t, decision.ForeignKey)
	assert.Equal(t, "not ours", f.rdb.Get(ctx, key).Val())
}
