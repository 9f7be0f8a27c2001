package redisfreq

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

// A deployment makes an operator's limiter and a worker's, which are one in memory.
type deployment func(rule freq.Rule) (operator, worker *freq.Limiter, gate *freq.Gate)

func TestSettings(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T, deployment){
		"rates": testRates, "resets": testResets, "waiters": testChangesReachWaiters, "usage": testUsage,
	}
	for _, backend := range []string{"memory", "redis", "ring"} {
		dial := backends[backend](t)
		for _, mode := range []freq.Mode{freq.Cluster, freq.Hybrid} {
			for name, test := range tests {
				t.Run(backend+"/"+mode.String()+"/"+name, func(t *testing.T) {
					bubble(t, func(t *testing.T) { test(t, deploy(t, dial, mode)) })
				})
			}
		}
	}
}

func deploy(t *testing.T, dial func() redis.UniversalClient, mode freq.Mode) deployment {
	var log logbook
	t.Cleanup(func() { assert.Empty(t, log.String()) })
	operator := freq.New()
	worker := operator
	if dial != nil {
		operator = New(setClock(closing(t, dial()), bubbleClock), WithPrefix(t.Name()), noOutage, log.option())
		worker = New(setClock(closing(t, dial()), bubbleClock), WithPrefix(t.Name()), noOutage, log.option())
	}
	return func(rule freq.Rule) (_, _ *freq.Limiter, _ *freq.Gate) {
		rule.Mode = mode
		newGate(t, operator, rule)
		return operator, worker, newGate(t, worker, rule)
	}
}

// spread lets a change reach every process.
func spread(t *testing.T, err error) {
	t.Helper()
	require.NoError(t, err)
	time.Sleep(time.Second + 1)
}

func passes(gate *freq.Gate, key string) int {
	return flood(gate, 1, 20, func(int) freq.Charge { return freq.Key(key) })
}

func testRates(t *testing.T, start deployment) {
	ctx := t.Context()
	operator, _, gate := start(hourly(2))
	require.Equal(t, 2, passes(gate, "ada"))
	spread(t, operator.SetRate(ctx, "r", freq.Rate{Limit: 5, Period: time.Hour}))
	require.Equal(t, 3, passes(gate, "ada"), "what was used still counts")
	spread(t, operator.SetRate(ctx, "r", freq.Rate{Limit: 9, Period: time.Hour}, "bob"))
	mustPass(t, gate, freq.KeyCost(9, "bob"))
	_, err := gate.Take(ctx, freq.KeyCost(9, "cyd"))
	require.ErrorIs(t, err, freq.ErrCost)

	spread(t, operator.SetRate(ctx, "r", freq.Rate{}))
	time.Sleep(3 * time.Hour)
	require.Equal(t, []int{2, 9}, []int{passes(gate, "ada"), passes(gate, "bob")}, "a key's own rate outlasts its idleness")
	spread(t, operator.SetRate(ctx, "r", freq.Rate{}, "bob"))
	time.Sleep(time.Hour)
	require.Equal(t, 2, passes(gate, "bob"))

	require.ErrorContains(t, operator.SetRate(ctx, "r", freq.Rate{Limit: -1, Period: 1}), "want a count from 1")
	require.ErrorContains(t, operator.SetRate(ctx, "r", freq.Rate{Limit: 1}), "want a positive period")
	require.ErrorContains(t, operator.SetRate(ctx, "typo", freq.Rate{}), `has no rule "typo"`)
}

func testResets(t *testing.T, start deployment) {
	rule := hourly(2)
	rule.Ban, rule.Pushback = 2*time.Hour, time.Hour
	operator, _, gate := start(rule)
	require.Equal(t, 4, passes(gate, "ada")+passes(gate, "bob"))
	gate.Pause(t.Context(), time.Hour, freq.Key("cyd"))
	spread(t, operator.Reset(t.Context(), "r", "ada"))
	require.Equal(t, []int{2, 0, 0}, []int{passes(gate, "ada"), passes(gate, "bob"), passes(gate, "cyd")})
	spread(t, operator.Reset(t.Context(), "r"))
	require.Equal(t, []int{2, 2, 2}, []int{passes(gate, "ada"), passes(gate, "bob"), passes(gate, "cyd")})
	time.Sleep(time.Hour + time.Minute)
	require.Zero(t, passes(gate, "bob"), "a reset happens once")
}

func testChangesReachWaiters(t *testing.T, start deployment) {
	rule := hourly(1)
	rule.Wait = freq.Forever
	operator, _, gate := start(rule)
	changes := make(chan string, 100)
	defer gate.OnChange(func(rule, _ string) { changes <- rule })()
	mustPass(t, gate, freq.Key("k"))
	for _, change := range []func(context.Context) error{
		func(ctx context.Context) error { return operator.Reset(ctx, "r", "k") },
		func(ctx context.Context) error { return operator.Reset(ctx, "r") },
		func(ctx context.Context) error {
			return operator.SetRate(ctx, "r", freq.Rate{Limit: 2, Period: time.Hour})
		},
		func(ctx context.Context) error {
			return operator.SetRate(ctx, "r", freq.Rate{Limit: 3, Period: time.Hour}, "k")
		},
	} {
		time.AfterFunc(7100*ms, func() { assert.NoError(t, change(t.Context())) })
		require.InDelta(t, 7600*ms, mustPass(t, gate, freq.Key("k")).Wait, float64(500*ms))
		synctest.Wait()
		require.NotEmpty(t, changes)
		for len(changes) > 0 {
			require.Equal(t, "r", <-changes)
		}
	}
}

func testUsage(t *testing.T, start deployment) {
	rule := hourly(3)
	rule.Wait, rule.Pushback = freq.Forever, time.Minute
	operator, worker, gate := start(rule)
	usage := func(l *freq.Limiter, key ...string) freq.Usage {
		u, err := l.Usage(t.Context(), "r", key...)
		require.NoError(t, err)
		return u
	}
	rate := freq.Rate{Limit: 3, Period: time.Hour}
	require.Equal(t, freq.Usage{Rate: rate}, usage(worker))
	mustPass(t, gate, freq.KeyCost(3, "ada"))
	mustPass(t, gate, freq.Key("bob"))
	gate.Pause(t.Context(), time.Minute, freq.Key("bob"))
	ctx, cancel := context.WithCancel(t.Context())
	defer synctest.Wait()
	defer cancel()
	go gate.Take(ctx, freq.Key("ada")) //nolint:errcheck // It is cancelled.
	synctest.Wait()

	for range 2 {
		bob := usage(operator, "bob")
		require.Equal(t, freq.Usage{Rate: rate, Used: 1, Paused: time.Minute, Granted: bob.Granted}, bob)
	}
	require.Equal(t, freq.Usage{Rate: rate, Used: 3, Granted: 4, Keys: 2, Waiters: 1, Paused: time.Minute}, usage(worker))
	require.Len(t, worker.Rules(), 1)
}

func TestSettingsNeedRedis(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		limiter, link := f.join(0)
		mustPass(t, newGate(t, limiter, hourly(5)), freq.Cost(2))
		link.down.Store(true)
		require.ErrorIs(t, limiter.Reset(t.Context(), "r"), freq.ErrOutage)
		require.ErrorIs(t, limiter.SetRate(t.Context(), "r", freq.Rate{Limit: 1, Period: 1}, "k"), freq.ErrOutage)
		usage, err := limiter.Usage(t.Context(), "r", "")
		require.NoError(t, err)
		require.Equal(t, freq.Usage{Rate: freq.Rate{Limit: 5, Period: time.Hour}, Used: 2, Granted: 2, Outage: true}, usage)
	})
}
