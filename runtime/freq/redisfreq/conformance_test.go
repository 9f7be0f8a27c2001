package redisfreq

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq"
)

// A backend starts its servers and returns a way to connect, which is nil for memory.
type backend func(*testing.T) (dial func() redis.UniversalClient)

var backends = map[string]backend{
	"memory": func(*testing.T) func() redis.UniversalClient { return nil },
	"miniredis": func(t *testing.T) func() redis.UniversalClient {
		addr := miniredis.RunT(t).Addr()
		return func() redis.UniversalClient { return redis.NewClient(&redis.Options{Addr: addr}) }
	},
	"redis": func(t *testing.T) func() redis.UniversalClient {
		addr := redistest.New(t).Addr
		return func() redis.UniversalClient { return redis.NewClient(&redis.Options{Addr: addr}) }
	},
	"redis-cluster": func(t *testing.T) func() redis.UniversalClient {
		addrs := redistest.NewCluster(t).Addrs()
		return func() redis.UniversalClient { return redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs}) }
	},
	"ring": func(t *testing.T) func() redis.UniversalClient {
		addrs := map[string]string{"a": redistest.New(t).Addr, "b": redistest.New(t).Addr}
		return func() redis.UniversalClient {
			return redis.NewRing(&redis.RingOptions{Addrs: addrs, HeartbeatFrequency: time.Hour}) // A bubble's days pass quickly.
		}
	},
}

// A gateFunc makes a gate on the backend and in the mode under test.
type gateFunc func(rules ...freq.Rule) *freq.Gate

var conformance = map[string]func(*testing.T, gateFunc){
	"camellia traces":   conformToTraces,
	"window":            conformToWindow,
	"keys":              conformToKeys,
	"cost":              conformToCost,
	"smooth":            conformToSmooth,
	"ban":               conformToBan,
	"all rules or none": conformToAllOrNone,
	"waiting":           conformToWaiting,
	"settling":          conformToSettling,
	"inflight":          conformToInflight,
	"pushback":          conformToPushback,
	"concurrent calls":  conformToConcurrency,
}

func TestConformance(t *testing.T) {
	for name, start := range backends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dial := start(t)
			for _, mode := range []freq.Mode{freq.Standalone, freq.Cluster, freq.Hybrid} {
				for name, test := range conformance {
					t.Run(mode.String()+"/"+name, func(t *testing.T) {
						bubble(t, func(t *testing.T) { conform(t, dial, mode, test) })
					})
				}
			}
		})
	}
}

func conform(t *testing.T, dial func() redis.UniversalClient, mode freq.Mode, test func(*testing.T, gateFunc)) {
	var log logbook
	limiter := freq.New()
	if dial != nil {
		limiter = New(setClock(closing(t, dial()), bubbleClock), WithPrefix(t.Name()), noOutage, log.option())
	}
	test(t, func(rules ...freq.Rule) *freq.Gate {
		for i := range rules {
			if rules[i].Mode = mode; rules[i].Inflight > 0 {
				rules[i].Mode = min(mode, freq.Cluster)
			}
		}
		return newGate(t, limiter, rules...)
	})
	require.Empty(t, log.String(), "an outage would pass these tests in memory")
}

func conformToTraces(t *testing.T, gateOf gateFunc) {
	for want, rule := range map[string]freq.Rule{
		"YY...YY...YY...YY... Y": {Limit: 2, Period: time.Second},
		"YY..........YY...... Y": {Limit: 2, Period: time.Second, Ban: 2 * time.Second},
		"YY.................. Y": {Limit: 2, Period: time.Second, Ban: 2 * time.Second, Extend: true},
		"YY........YY........ Y": {Limit: 2, Period: 2 * time.Second, Ban: 300 * time.Millisecond},
	} {
		rule.Name = want
		gate := gateOf(rule)
		var trace strings.Builder
		call := func() {
			if _, err := gate.Take(t.Context()); err == nil {
				trace.WriteByte('Y')
			} else {
				trace.WriteByte('.')
			}
		}
		for range 20 {
			call()
			time.Sleep(200 * time.Millisecond)
		}
		time.Sleep(3 * time.Second)
		trace.WriteByte(' ')
		call()
		assert.Equal(t, want, trace.String())
	}
}

func conformToWindow(t *testing.T, gateOf gateFunc) {
	gate := gateOf(freq.Rule{Name: "r", Limit: 2, Period: time.Second})
	require.Equal(t, 1, mustPass(t, gate).Count)
	time.Sleep(time.Second - time.Microsecond)
	require.Equal(t, 2, mustPass(t, gate).Count)
	require.Equal(t, freq.LimitError{Rule: "r", RetryAfter: time.Microsecond}, mustRefuse(t, gate))
	time.Sleep(time.Microsecond)
	require.Equal(t, 1, mustPass(t, gate).Count)
}

func conformToKeys(t *testing.T, gateOf gateFunc) {
	long := strings.Repeat("é", 1<<19)
	keys := [][]string{
		nil, {"a"}, {"A"}, {"a:b"}, {"a%3Ab"}, {"a", "b"}, {"a", ""}, {"{a}"}, {"}{"},
		{"\x00"}, {"\xff"}, {"\r\n"}, {"a b"}, {long + "1"}, {long + "2"},
	}
	for _, name := range []string{"r", "r:a", "{r}", long[:200] + "1", long[:200] + "2"} {
		gate := gateOf(freq.Rule{Name: name, Limit: 1, Period: time.Second})
		for _, key := range keys {
			mustPass(t, gate, freq.Key(key...))
			mustRefuse(t, gate, freq.Key(key...))
		}
	}
}

func conformToCost(t *testing.T, gateOf gateFunc) {
	gate := gateOf(freq.Rule{Name: "r", Limit: 10, Period: time.Second})
	require.Equal(t, 7, mustPass(t, gate, freq.Cost(7)).Count)
	mustRefuse(t, gate, freq.Cost(4))
	require.Equal(t, 10, mustPass(t, gate, freq.Cost(3)).Count)
	mustPass(t, gate, freq.Cost(0))
	_, err := gate.Take(t.Context(), freq.Cost(11))
	require.ErrorIs(t, err, freq.ErrCost)
}

func conformToSmooth(t *testing.T, gateOf gateFunc) {
	gate := gateOf(freq.Rule{Name: "r", Limit: 10, Period: time.Second, Smooth: true, Burst: 3})
	require.Equal(t, 3, flood(gate, 1, 5, oneKey))
	for range 3 {
		require.Equal(t, 100*time.Millisecond, mustRefuse(t, gate, oneKey(0)).RetryAfter)
		time.Sleep(100 * time.Millisecond)
		mustPass(t, gate, oneKey(0))
	}
	time.Sleep(time.Minute)
	require.Equal(t, 3, flood(gate, 1, 5, oneKey))
}

func conformToBan(t *testing.T, gateOf gateFunc) {
	gate := gateOf(freq.Rule{Name: "r", Limit: 1, Period: time.Second, Ban: time.Minute})
	mustPass(t, gate)
	_, err := gate.Try(t.Context())
	require.Equal(t, &freq.LimitError{Rule: "r", RetryAfter: time.Second}, err)
	require.Equal(t, freq.LimitError{Rule: "r", RetryAfter: time.Minute, Banned: true}, mustRefuse(t, gate))
	time.Sleep(time.Minute)
	mustPass(t, gate)
}

func conformToAllOrNone(t *testing.T, gateOf gateFunc) {
	user := freq.Rule{Name: "user", Limit: 5, Period: time.Second}
	both := gateOf(user, freq.Rule{Name: "app", Limit: 1, Period: time.Second})
	mustPass(t, both)
	require.Equal(t, "app", mustRefuse(t, both).Rule)
	require.Equal(t, 2, mustPass(t, gateOf(user)).Count)
}

func conformToWaiting(t *testing.T, gateOf gateFunc) {
	gate := gateOf(freq.Rule{Name: "r", Limit: 1, Period: time.Second, Wait: freq.Forever})
	mustPass(t, gate)
	start := time.Now()
	leaving, leave := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		_, err := gate.Take(leaving)
		assert.ErrorIs(t, err, context.Canceled)
	})
	for place := range 10 {
		synctest.Wait()
		wg.Go(func() {
			_, err := gate.Take(t.Context())
			assert.NoError(t, err)
			assert.Equal(t, time.Duration(place+1)*time.Second, time.Since(start))
		})
	}
	leave()
	wg.Wait()
}

func conformToPushback(t *testing.T, gateOf gateFunc) {
	gate := gateOf(freq.Rule{Name: "r", Limit: 5, Period: time.Second, Pushback: time.Minute})
	gate.Pause(t.Context(), time.Hour, freq.Key("a"))
	require.Equal(t, time.Minute, mustRefuse(t, gate, freq.Key("a")).RetryAfter)
	mustPass(t, gate, freq.Key("b"))
	time.Sleep(time.Minute)
	mustPass(t, gate, freq.Key("a"))
}

func conformToConcurrency(t *testing.T, gateOf gateFunc) {
	require.Equal(t, 100, flood(gateOf(freq.Rule{Name: "one", Limit: 100, Period: time.Second}), 64, 4, oneKey))
	require.Equal(t, 64*3, flood(gateOf(freq.Rule{Name: "own", Limit: 3, Period: time.Second}), 64, 4, ownKey))
}

// A quota's log is cut as snapshots come, and no server may replay an entry twice.
func TestAQuotaCountsEachCallOnce(t *testing.T) {
	for name, start := range backends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limiter := freq.New()
			if dial := start(t); dial != nil {
				limiter = New(closing(t, dial()), noOutage)
			}
			gate := newGate(t, limiter, freq.Rule{Name: "r", Quota: true, Limit: 100, Period: time.Hour, Mode: freq.Cluster, Wait: freq.NoWait})
			for i := range 30 {
				require.Equal(t, i+1, mustPass(t, gate).Count)
			}
		})
	}
}
