package redisfreq

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestUsageEndsWithItsContext(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		limiter, _ := f.join(time.Second)
		newGate(t, limiter, hourly(5))
		ctx, cancel := context.WithTimeout(t.Context(), 100*ms)
		defer cancel()
		_, err := limiter.Usage(ctx, "r", "k")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		time.Sleep(time.Minute)
	})
}

func TestAnEstimateGoesByWhatRedisLastSaid(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	hybrid := hourly(5)
	hybrid.Mode = freq.Hybrid
	for _, rule := range []freq.Rule{hourly(5), hybrid, sharedQuota(5, time.Hour)} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			other, _ := f.gate(0, rule)
			gate, link := f.gate(0, rule)
			mustPass(t, other, freq.KeyCost(3, "k"))
			mustPass(t, gate, freq.Key("k"))
			time.Sleep(time.Minute)

			trips := link.trips.Load()
			for range 2 {
				wait, _ := gate.Estimate(t.Context(), freq.Key("k"))
				assert.Zero(t, wait)
				wait, _ = gate.Estimate(t.Context(), freq.KeyCost(2, "k"))
				assert.InEpsilon(t, 59*time.Minute, wait, 0.01)
			}
			assert.Equal(t, trips, link.trips.Load())
		})
	}
}
