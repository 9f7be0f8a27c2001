package freq_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestAWrongChargeTakesNothingFromAnyKindOfRule(t *testing.T) {
	for _, c := range []struct {
		rule     freq.Rule
		capacity int
	}{
		{freq.Rule{Name: "window", Limit: 10, Period: time.Hour}, 10},
		{freq.Rule{Name: "smooth", Limit: 10, Period: time.Hour, Smooth: true, Burst: 3}, 3},
		{freq.Rule{Name: "inflight", Inflight: 4}, 4},
		{freq.Rule{Name: "quota", Quota: true, Limit: 10, Period: time.Hour, Wait: freq.NoWait}, 10},
	} {
		t.Run(c.rule.Name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				assert.Equal(t, c.capacity, c.rule.Capacity())
				g := gate(t, freq.New(), c.rule)
				for _, wrong := range []struct {
					charges []freq.Charge
					problem string
				}{
					{[]freq.Charge{freq.Cost(-1)}, "impossible cost"},
					{[]freq.Charge{freq.Cost(int64(math.MinInt64))}, "impossible cost"},
					{[]freq.Charge{freq.Cost(uint64(math.MaxUint64))}, "impossible cost"},
					{[]freq.Charge{freq.Cost(c.capacity + 1)}, "impossible cost"},
					{[]freq.Charge{freq.Missing("req.User")}, "req.User is nil"},
					{make([]freq.Charge, 2), "2 charges for 1 rules"},
				} {
					assert.ErrorContains(t, g.Check(wrong.charges...), wrong.problem)
					_, err := g.Take(t.Context(), wrong.charges...)
					assert.ErrorContains(t, err, wrong.problem, wrong.charges)
				}

				ended, cancel := context.WithCancel(t.Context())
				cancel()
				_, err := g.Acquire(ended, freq.Terms{})
				require.ErrorIs(t, err, context.Canceled)

				require.NoError(t, g.Check(freq.Cost(c.capacity)))
				pass(t, g, freq.Cost(c.capacity))
				refused(t, g)
				pass(t, g, freq.Cost(0))
			})
		})
	}
}

func TestAHugeCostDoesNotTurnNegative(t *testing.T) {
	assert.Equal(t, int64(math.MaxInt64), freq.Cost(uint64(math.MaxUint64)).Cost())
}
