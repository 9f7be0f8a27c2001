package redisfreq

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestHybridLosesNoPermitToLatency(t *testing.T) {
	for _, smooth := range []bool{true, false} {
		inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
			l, _ := f.join(3 * ms)
			g := newGate(t, l, freq.Rule{Name: "r", Limit: 1, Period: 100 * ms, Smooth: smooth, Mode: freq.Hybrid, Wait: freq.Forever})
			began := time.Now()
			for range 100 {
				mustPass(t, g)
			}
			assert.Less(t, time.Since(began), 100*106*ms)
		})
	}
}

func TestPermitsThatRedisSendsBackStartNoBan(t *testing.T) {
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		l, _ := f.join(3 * ms)
		local := freq.Rule{Name: "local", Limit: 5, Period: time.Minute, Ban: time.Hour}
		shared := freq.Rule{Name: "fleet", Limit: 1, Period: time.Hour, Mode: freq.Cluster}
		mustPass(t, newGate(t, l, shared))
		require.Zero(t, flood(newGate(t, l, local, shared), 10, 1, func(int) freq.Charge { return freq.Charge{} }))
		assert.Equal(t, "YYYYY.", trace(t, newGate(t, l, local), 6))
	})
}

func TestOutageRefusalsSpendNoHybridPermit(t *testing.T) {
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		l, link := f.join(0)
		link.down.Store(true)
		g := newGate(t, l, freq.Rule{Name: "r", Limit: 2, Period: time.Minute, Ban: time.Hour, Mode: freq.Hybrid, Outage: freq.Refuse()})
		for range 5 {
			require.ErrorIs(t, mustRefuse(t, g).Err, freq.ErrOutage)
		}
		link.down.Store(false)
		time.Sleep(2 * time.Second)
		assert.Equal(t, "YY.", trace(t, g, 3))
	})
}

func TestAnOutageLiftsNoRefusal(t *testing.T) {
	for _, rule := range []freq.Rule{{}, {Ban: 2 * time.Hour}, {Smooth: true}} {
		inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
			l, link := f.join(0)
			rule.Name, rule.Limit, rule.Period, rule.Mode = "r", 1, time.Hour, freq.Cluster
			g := newGate(t, l, rule)
			mustPass(t, g)
			before := mustRefuse(t, g)
			link.down.Store(true)
			assert.Equal(t, before, mustRefuse(t, g))
			time.Sleep(before.RetryAfter)
			assert.True(t, mustPass(t, g).Outage)
		})
	}
}

func TestNoBurstFollowsAPauseDuringAnOutage(t *testing.T) {
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		l, link := f.join(0)
		link.down.Store(true)
		g := newGate(t, l, freq.Rule{Name: "r", Limit: 10, Period: time.Second, Smooth: true, Burst: 10, Mode: freq.Cluster, Pushback: time.Minute, Outage: freq.Whole()})
		g.Pause(t.Context(), time.Second)
		time.Sleep(time.Second)
		assert.Equal(t, "Y..", trace(t, g, 3))
	})
}

func TestAShareNeverExceedsItsRule(t *testing.T) {
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		l, link := f.join(0)
		link.down.Store(true)
		g := newGate(t, l, freq.Rule{Name: "r", Limit: 2, Period: time.Hour, Mode: freq.Cluster, Outage: freq.Local(10, time.Hour)})
		assert.Equal(t, "YY..", trace(t, g, 4))
	})
}
