package redisfreq

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func sharedQuota(limit int, period time.Duration) freq.Rule {
	return freq.Rule{Name: "r", Quota: true, Limit: limit, Period: period, Mode: freq.Cluster}
}

func TestACostAboveASharedQuotaNeverPasses(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		operator, _ := f.join(ms)
		newGate(t, operator, sharedQuota(300, time.Minute))
		gate, _ := f.gate(ms, sharedQuota(300, time.Minute))
		_, err := gate.Take(t.Context(), freq.Cost(301))
		require.ErrorIs(t, err, freq.ErrCost)

		// The gate has not heard of these rates when it asks.
		require.NoError(t, operator.SetRate(t.Context(), "r", freq.Rate{Limit: 20, Period: time.Minute}, "cut"))
		require.NoError(t, operator.SetRate(t.Context(), "r", freq.Rate{Limit: 900, Period: time.Minute}, "raised"))
		_, err = gate.Take(t.Context(), freq.KeyCost(21, "cut"))
		require.ErrorIs(t, err, freq.ErrCost)
		mustPass(t, gate, freq.KeyCost(900, "raised"))
	})
}

func TestAWaitersCostIsNotGatheredFromTwoPeriodsOfAQuota(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		var m meter
		var wg sync.WaitGroup
		gate, _ := f.gate(ms, sharedQuota(60, time.Second))
		for _, cost := range []int64{60, 4, 58, 30, 28} {
			wg.Go(func() {
				mustPass(t, gate, freq.Cost(cost))
				m.add(cost)
			})
			time.Sleep(100 * ms)
		}
		wg.Wait()
		assert.Equal(t, 60, m.busiest(time.Second))
	})
}

func TestAClaimOnAQuotaCoversAllWaitersOfItsPriority(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for _, trips := range [][2]time.Duration{{ms, 2 * ms}, {2 * ms, ms}, {ms, 10 * ms}, {10 * ms, ms}} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			var normal, high meter
			a, _ := f.gate(trips[0], sharedQuota(10, time.Second))
			b, _ := f.gate(trips[1], sharedQuota(10, time.Second))
			mustPass(t, b, freq.Cost(10))
			high.saturate(freq.WithPriority(t.Context(), freq.High), a, 30)
			normal.saturate(t.Context(), b, 30)
			assert.Zero(t, normal.during(2800*ms), trips)
			assert.Equal(t, 20, high.since(time.Time{}), trips)
		})
	}
}

// cutOff returns the gates of processes that each made three calls, and then all lost Redis.
// The server, if it reports, started with 2000 permits.
func (f *fleet) cutOff(processes int, rule freq.Rule, report func(left int) freq.Report) (gates []*freq.Gate) {
	var links []*link
	for range processes {
		gate, l := f.gate(ms, rule)
		gates, links = append(gates, gate), append(links, l)
	}
	for i := range 3 * processes {
		permit := acquire(f.t, gates[i%processes])
		var reply freq.Reply
		if report != nil {
			reply.Reports = map[string]freq.Report{"r": report(2000 - i - 1)}
		}
		permit.Finish(f.t.Context(), reply)
		time.Sleep(10 * ms)
	}
	for _, l := range links {
		l.down.Store(true)
	}
	return gates
}

func TestACostAboveAProcesssShareOfAQuotaIsRefused(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for _, burst := range []int{0, 2000} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			rule := sharedQuota(2000, time.Minute)
			rule.Burst = burst
			for _, gate := range f.cutOff(5, rule, nil) {
				_, err := gate.Take(t.Context(), freq.Cost(700))
				require.ErrorIs(t, err, freq.ErrOutage)
				mustPass(t, gate, freq.Cost(300))
			}
		})
	}
}

func TestWhatTheServerSaidIsLeftIsSharedOutInAnOutage(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for name, reset := range map[string]func(left int) time.Duration{
		"window": func(int) time.Duration { return 20 * time.Minute },
		"bucket": func(left int) time.Duration { return time.Duration(2000-left) * time.Second },
	} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			rule := sharedQuota(0, 0)
			rule.Follow = freq.FollowReports()
			passed := 0
			for _, gate := range f.cutOff(20, rule, func(left int) freq.Report {
				return freq.Report{Limit: 2000, Remaining: left, Reset: reset(left)}
			}) {
				for range 2000 {
					if _, err := gate.Acquire(t.Context(), freq.Terms{Wait: freq.NoWait}); err != nil {
						break
					}
					passed++
				}
			}
			assert.LessOrEqual(t, passed, 2000-60, name)
			assert.Greater(t, passed, 1500, name)
		})
	}
}
