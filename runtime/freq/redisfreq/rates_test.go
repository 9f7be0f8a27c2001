package redisfreq

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestDamagedSettingsAreIgnoredAndReplaced(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		ctx, rdb, key := t.Context(), connect(t, f.addr), f.prefix+":v1:$settings"
		require.NoError(t, rdb.Set(ctx, key, `v {"r":[9,"an hour",0]}`, 0).Err())
		limiter, _ := f.join(0)
		assert.Equal(t, "YY.", trace(t, newGate(t, limiter, hourly(2)), 3))

		require.NoError(t, limiter.SetRate(ctx, "r", freq.Rate{Limit: 5, Period: time.Second}))
		assert.Regexp(t, `^\w+ {"r":\[5,1000000000,0\]}$`, rdb.Get(ctx, key).Val())
		require.NoError(t, limiter.SetRate(ctx, "r", freq.Rate{}))
		assert.Regexp(t, `^\w+ {}$`, rdb.Get(ctx, key).Val(), "the key never expires, so it keeps nothing that was taken back")
	})
}

// A run on a sharded server cannot see the settings, and so goes by what its process knows.
func TestAProcessKeepsToTheRateThatItHasJustSet(t *testing.T) {
	t.Parallel()
	dial := backends["ring"](t)
	bubble(t, func(t *testing.T) {
		limiter := New(closing(t, dial()), noOutage)
		gate := newGate(t, limiter, hourly(5))
		mustPass(t, gate)
		require.NoError(t, limiter.SetRate(t.Context(), "r", freq.Rate{Limit: 2, Period: time.Hour}))
		assert.Equal(t, "Y..", trace(t, gate, 3))
	})
}

func TestASharedInflightRuleTakesAnotherRate(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for _, key := range [][]string{nil, {""}} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			rule := freq.Rule{Name: "r", Inflight: 1, Mode: freq.Cluster}
			operator, _ := f.join(0)
			newGate(t, operator, rule)
			gate, _ := f.gate(0, rule)
			mustPass(t, gate)
			spread(t, operator.SetRate(t.Context(), "r", freq.Rate{Limit: 3}, key...))
			assert.Equal(t, "YY.", trace(t, gate, 3))
			gate.Release(freq.Cost(3))
		})
	}
}
