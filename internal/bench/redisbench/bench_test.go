package redisbench

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
)

const (
	callers     = 64
	outageLimit = 5 * time.Second
)

// BenchmarkOneCaller is one round trip a decision, unless permits are leased. With a
// deadline nearer than a fifth of the outage limit, retrygen cannot leave that to the
// client's own timeouts and hands the round trip to a goroutine.
func BenchmarkOneCaller(b *testing.B) {
	addr := redistest.New(b).Addr
	cases := []struct {
		name            string
		contextTimeouts bool
		deadline        time.Duration
	}{
		{name: "default"},
		{name: "context-timeouts", contextTimeouts: true},
		{name: "near-deadline", contextTimeouts: true, deadline: outageLimit / 2},
		{name: "very-near-deadline", contextTimeouts: true, deadline: outageLimit / 10},
	}
	for _, c := range cases {
		for _, impl := range append(slices.Clip(implementations), implementation{"ping", openPing}) {
			b.Run("client="+c.name+"/impl="+impl.name, func(b *testing.B) {
				rdb := connect(b, &redis.Options{Addr: addr, ContextTimeoutEnabled: c.contextTimeouts})
				take := impl.open(b, rdb)
				if c.deadline > 0 {
					take = within(c.deadline, take)
				}
				run(b, rdb, take, 1, 1)
			})
		}
	}
}

func BenchmarkManyCallers(b *testing.B) {
	addr := redistest.New(b).Addr
	for _, keys := range []int{1, callers} {
		for _, impl := range implementations {
			b.Run("keys="+strconv.Itoa(keys)+"/impl="+impl.name, func(b *testing.B) {
				// With a connection each, no caller waits for the pool.
				rdb := connect(b, &redis.Options{Addr: addr, PoolSize: callers})
				run(b, rdb, impl.open(b, rdb), callers, keys)
			})
		}
	}
}

func connect(b *testing.B, options *redis.Options) *redis.Client {
	rdb := redis.NewClient(options)
	b.Cleanup(func() { rdb.Close() })
	require.NoError(b, rdb.FlushAll(b.Context()).Err())
	return rdb
}

// openPing gives the floor: a round trip that decides nothing. It serves one caller.
func openPing(_ *testing.B, rdb *redis.Client) takeFunc {
	answered := 0
	return func(ctx context.Context, _ string) (int, error) {
		answered++
		return answered, rdb.Ping(ctx).Err()
	}
}

func within(deadline time.Duration, take takeFunc) takeFunc {
	return func(ctx context.Context, key string) (int, error) {
		ctx, cancel := context.WithTimeout(ctx, deadline)
		defer cancel()
		return take(ctx, key)
	}
}

// serverTime returns the seconds of processor time that Redis has used.
func serverTime(b *testing.B, rdb *redis.Client) (seconds float64) {
	info := rdb.InfoMap(b.Context(), "cpu")
	for _, field := range []string{"used_cpu_user", "used_cpu_sys"} {
		used, err := strconv.ParseFloat(info.Item("CPU", field), 64)
		require.NoError(b, err)
		seconds += used
	}
	return seconds
}

// run times b.N calls, and then checks that Redis counted each of them once.
func run(b *testing.B, rdb *redis.Client, take takeFunc, callers, keys int) {
	flood := func(calls int) {
		var started atomic.Int64
		var wg sync.WaitGroup
		for caller := range callers {
			wg.Go(func() {
				ctx, cancel := context.WithCancel(b.Context())
				defer cancel()
				for key := strconv.Itoa(caller % keys); started.Add(1) <= int64(calls); {
					if _, err := take(ctx, key); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
	}
	warmUp := 10 * callers
	flood(warmUp)
	before := serverTime(b, rdb)
	b.ReportAllocs()
	b.ResetTimer()
	flood(b.N)
	b.StopTimer()
	b.ReportMetric(1e9*(serverTime(b, rdb)-before)/float64(b.N), "redis-ns/op")

	time.Sleep(100 * time.Millisecond) // Unused leases go back.
	counted := 0
	for key := range keys {
		used, err := take(b.Context(), strconv.Itoa(key))
		require.NoError(b, err)
		counted += used - 1
	}
	require.Equal(b, warmUp+b.N, counted)
}
