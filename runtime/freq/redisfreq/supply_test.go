package redisfreq

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

// A meter notes when permits were used.
type meter struct {
	mu    sync.Mutex
	times []time.Time // one for each permit
}

func (m *meter) add(permits int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.times = append(m.times, slices.Repeat([]time.Time{time.Now()}, int(permits))...)
}

func (m *meter) since(start time.Time) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	at, _ := slices.BinarySearchFunc(m.times, start, time.Time.Compare)
	return len(m.times) - at
}

// during returns how many permits are used in the next span.
func (m *meter) during(span time.Duration) int {
	start := time.Now()
	time.Sleep(span)
	return m.since(start)
}

// busiest returns the most permits in any span of that length.
func (m *meter) busiest(span time.Duration) (most int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	from := 0
	for i, at := range m.times {
		for at.Sub(m.times[from]) >= span {
			from++
		}
		most = max(most, i-from+1)
	}
	return most
}

// saturate has callers call one after another until ctx ends, resting after a refusal.
func (m *meter) saturate(ctx context.Context, gate *freq.Gate, callers int, charges ...freq.Charge) {
	for range callers {
		go func() {
			for ctx.Err() == nil {
				if _, err := gate.Take(ctx, charges...); err != nil {
					time.Sleep(5 * ms)
				} else {
					m.add(append(slices.Clip(charges), freq.Charge{})[0].Cost())
				}
			}
		}()
	}
}

func smooth(limit int) freq.Rule {
	return freq.Rule{Name: "r", Limit: limit, Period: time.Second, Smooth: true, Mode: freq.Cluster, Wait: freq.Forever}
}

func TestDistanceCostsNoQuota(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	window := smooth(100)
	window.Smooth = false
	for _, tc := range []struct {
		rule               freq.Rule
		processes, callers int
		roundTrip          time.Duration
	}{
		{smooth(100), 1, 1, 5 * ms}, {smooth(100), 1, 50, 0}, {smooth(100), 1, 50, 50 * ms}, {smooth(100), 4, 1, 20 * ms},
		{smooth(100), 4, 50, ms}, {smooth(100), 4, 50, 20 * ms}, {smooth(100), 4, 50, 50 * ms},
		{smooth(2000), 1, 100, 5 * ms}, {smooth(2000), 2, 50, ms}, {window, 4, 50, 20 * ms},
	} {
		t.Run(fmt.Sprint(tc.rule.Limit, tc.rule.Smooth, tc.processes, tc.callers, tc.roundTrip), func(t *testing.T) {
			inFleet(t, addr, func(t *testing.T, f *fleet) {
				var m meter
				for range tc.processes {
					gate, _ := f.gate(tc.roundTrip, tc.rule)
					m.saturate(t.Context(), gate, tc.callers)
				}
				time.Sleep(500 * ms)
				assert.InEpsilon(t, 2*tc.rule.Limit, m.during(2*time.Second), 0.02)
				if tc.rule.Smooth {
					assert.LessOrEqual(t, m.busiest(time.Second-tc.roundTrip/10), tc.rule.Limit+tc.rule.Limit/100)
				}
				assert.Empty(t, f.log.String())
			})
		})
	}
}

func TestProcessesTakeTurns(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		meters := make([]meter, 3)
		for i, roundTrip := range []time.Duration{ms, 5 * ms, 20 * ms} {
			gate, _ := f.gate(roundTrip, smooth(100))
			meters[i].saturate(t.Context(), gate, []int{300, 20, 20}[i])
		}
		start := time.Now()
		time.Sleep(4 * time.Second)
		for i := range meters {
			assert.Greater(t, meters[i].since(start), 60, "process %d", i)
		}
	})
}

func TestALargeCostIsNotStarvedByAnotherProcess(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for _, othersWait := range []time.Duration{0, freq.Forever} {
		for _, roundTrip := range []time.Duration{ms, 20 * ms} {
			inFleet(t, addr, func(t *testing.T, f *fleet) {
				var m meter
				rule := smooth(1000)
				rule.Burst = 1000
				gate, _ := f.gate(roundTrip, rule)
				rule.Wait = othersWait
				other, _ := f.gate(roundTrip, rule)
				m.saturate(t.Context(), other, 8, freq.Cost(10))
				time.Sleep(time.Second)
				assert.LessOrEqual(t, mustPass(t, gate, freq.Cost(300)).Wait, 400*ms)
				assert.InDelta(t, 1000, m.during(time.Second), 50, "the claim ends with the call")
			})
		}
	}
}

func TestPrioritiesHoldAcrossProcesses(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		var low, high meter
		batch, _ := f.gate(2*ms, smooth(50))
		urgent, _ := f.gate(2*ms, smooth(50))
		low.saturate(freq.WithPriority(t.Context(), freq.Low), batch, 500)
		for range 10 {
			time.Sleep(107 * ms)
			assert.LessOrEqual(t, mustPass(t, urgent).Wait, 40*ms)
		}

		ctx, cancel := context.WithCancel(t.Context())
		high.saturate(ctx, urgent, 10)
		time.Sleep(100 * ms)
		assert.Zero(t, low.during(2*time.Second))
		cancel()
		assert.InDelta(t, 50, low.during(time.Second), 4, "a place is given up with its last waiter")
	})
}

func TestAWaiterForTwoBusyRulesPasses(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		var m meter
		a, b := smooth(20), smooth(20)
		b.Name = "b"
		for _, rule := range []freq.Rule{a, b} {
			gate, _ := f.gate(2*ms, rule)
			m.saturate(t.Context(), gate, 5)
			time.Sleep(25 * ms)
		}
		gate, _ := f.gate(2*ms, a, b)
		for range 5 {
			assert.Less(t, mustPass(t, gate).Wait, time.Second)
		}
	})
}

func busyRule() freq.Rule {
	return freq.Rule{Name: "r", Limit: 10_000, Period: time.Second, Mode: freq.Cluster, Pushback: time.Minute}
}

func TestLeasesSpareRoundTrips(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	bucket, banning, small := busyRule(), busyRule(), busyRule()
	bucket.Smooth, bucket.Burst, banning.Ban, small.Period = true, 2000, time.Minute, time.Minute
	for rule, leased := range map[freq.Rule]bool{busyRule(): true, bucket: true, banning: false, small: false} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			limiter, link := f.join(0)
			gate := newGate(t, limiter, rule)
			for range 500 {
				require.Equal(t, freq.Cluster, mustPass(t, gate).Mode)
				time.Sleep(200 * time.Microsecond)
			}
			assert.Equal(t, leased, link.trips.Load() < 60, "%d round trips under %+v", link.trips.Load(), rule)

			time.Sleep(20 * ms)
			if usage, err := limiter.Usage(t.Context(), "r"); assert.NoError(t, err) && !rule.Smooth {
				assert.Equal(t, 500, usage.Used, "what was not used has gone back")
			}
		})
	}
}

func TestLeasesLetExactlyTheLimitPass(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		var m meter
		var wg sync.WaitGroup
		for process := range 4 {
			gate, _ := f.gate(200*time.Microsecond, busyRule())
			wg.Go(func() {
				// Some processes fall silent with a lease in hand.
				for end := time.Now().Add(time.Duration(process*process+1) * 90 * ms); time.Now().Before(end); time.Sleep(50 * time.Microsecond) {
					if _, err := gate.Take(t.Context()); err != nil {
						time.Sleep(5 * ms)
					} else {
						m.add(1)
					}
				}
			})
		}
		wg.Wait()
		assert.Equal(t, 10_000, m.busiest(time.Second))
	})
}

func TestAPauseReachesPermitsThatWereGrantedEarly(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	waiting := smooth(1000)
	waiting.Pushback = time.Minute
	for _, rule := range []freq.Rule{busyRule(), waiting} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			var m meter
			gate, _ := f.gate(2*ms, rule)
			hinted, _ := f.gate(0, rule)
			for range 20 {
				go func() {
					for ; t.Context().Err() == nil; time.Sleep(3 * ms) {
						if _, err := gate.Take(t.Context()); err == nil {
							m.add(1)
						}
					}
				}()
			}
			require.Greater(t, m.during(200*ms), 150)
			hinted.Pause(t.Context(), 300*ms)
			time.Sleep(22 * ms)
			assert.Zero(t, m.during(270*ms))
			assert.Positive(t, m.during(50*ms))
		})
	}
}

// Each process is offered calls at random, in all four times what the rule allows.
func TestSharesKeepTheFleetWithinItsRule(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for name, weights := range map[string][]float64{"even": {1, 1, 1, 1, 1, 1, 1, 1}, "skewed": {7.16, .12, .12, .12, .12, .12, .12, .12}} {
		for _, isSmooth := range []bool{true, false} {
			t.Run(fmt.Sprint(name, isSmooth), func(t *testing.T) {
				inFleet(t, addr, func(t *testing.T, f *fleet) {
					var m meter
					var links []*link
					rule := smooth(100)
					rule.Smooth, rule.Wait = isSmooth, 200*ms
					for i, weight := range weights {
						gate, link := f.gate(2*ms, rule)
						links = append(links, link)
						go m.offer(t.Context(), gate, rand.New(rand.NewPCG(uint64(i), 1)), 50*weight)
					}
					time.Sleep(3 * time.Second)
					for _, link := range links {
						link.down.Store(true)
					}
					passed := m.during(6 * time.Second)
					assert.LessOrEqual(t, passed, 6*(100+len(weights)))
					assert.GreaterOrEqual(t, passed, 6*85, "calls that come at random leave gaps in a small share")
				})
			})
		}
	}
}

func (m *meter) offer(ctx context.Context, gate *freq.Gate, random *rand.Rand, perSecond float64) {
	for ; ctx.Err() == nil; time.Sleep(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second))) {
		go func() {
			if _, err := gate.Take(ctx); err == nil {
				m.add(1)
			}
		}()
	}
}

func TestAnOutageGrantsOnlyWhatIsLeft(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	daily := freq.Rule{Name: "r", Limit: 100, Period: 24 * time.Hour, Mode: freq.Cluster}
	for outage, want := range map[freq.Outage][3]int{{}: {13, 5, 10}, freq.Whole(): {20, 20, 100}, freq.Local(7, time.Hour): {7, 7, 7}} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			daily.Outage = outage
			var gates [3]*freq.Gate
			var links [3]*link
			for i := range gates {
				gates[i], links[i] = f.gate(0, daily)
			}
			for _, call := range []struct{ process, cost int }{{0, 59}, {1, 20}, {0, 1}} {
				mustPass(t, gates[call.process], freq.Cost(call.cost))
				time.Sleep(time.Second)
			}
			_, _ = gates[1].Try(t.Context(), freq.Cost(100)) // This one hears of the last call.
			for i, gate := range gates {
				links[i].down.Store(true)
				assert.Equal(t, want[i], flood(gate, 1, 200, func(int) freq.Charge { return freq.Charge{} }), "process %d under %v", i, outage)
			}

			links[1].down.Store(false)
			time.Sleep(2 * time.Second)
			assert.Equal(t, 20-want[1], flood(gates[1], 1, 30, func(int) freq.Charge { return freq.Charge{} }), "Redis is told what it missed")
		})
	}
}

func TestSharesOfABarelyUsedKeyAddUp(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for _, rest := range []time.Duration{0, time.Second} {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			links, passed := map[*freq.Gate]*link{}, 0
			for range 8 {
				gate, link := f.gate(0, hourly(200))
				links[gate], passed = link, passed+flood(gate, 1, 1, oneKey)
				time.Sleep(rest)
			}
			for gate, link := range links {
				link.down.Store(true)
				passed += flood(gate, 1, 200, oneKey)
			}
			assert.LessOrEqual(t, passed, 200+8)
			assert.GreaterOrEqual(t, passed, 8+8)
		})
	}
}

func TestRedisHearsOfAnOutagesPermitsFromAnIdleProcess(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		idle, link := f.gate(0, hourly(100))
		link.down.Store(true)
		require.Equal(t, 10, flood(idle, 1, 20, oneKey))
		link.down.Store(false)
		time.Sleep(4 * time.Second)
		other, _ := f.gate(0, hourly(100))
		require.Equal(t, 90, flood(other, 1, 100, oneKey))
	})
}

func TestAWaitersCostIsNotGatheredFromTwoWindows(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		var m meter
		var wg sync.WaitGroup
		gate, _ := f.gate(20*ms, freq.Rule{Name: "r", Limit: 60, Period: time.Second, Mode: freq.Cluster, Wait: freq.Forever})
		for _, cost := range []int64{60, 4, 58, 30, 28} {
			wg.Go(func() {
				mustPass(t, gate, freq.Cost(cost))
				m.add(cost)
			})
			time.Sleep(100 * ms)
		}
		wg.Wait()
		assert.Equal(t, 60, m.busiest(900*ms))
	})
}

func TestWaitersHoardNoInflightPermits(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		rule := freq.Rule{Name: "r", Inflight: 8, Mode: freq.Cluster, Wait: 10 * time.Second}
		var wg sync.WaitGroup
		for _, costs := range [][]int{{8, 2, 7, 5}, {6, 5}} {
			gate, _ := f.gate(ms, rule)
			for _, cost := range costs {
				wg.Go(func() {
					defer acquire(t, gate, freq.Cost(cost)).Release()
					time.Sleep(300 * ms)
				})
				time.Sleep(10 * ms)
			}
		}
		wg.Wait()
	})
}

func TestAClaimCoversAllWaitersOfItsPriority(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		var low, high meter
		rule := freq.Rule{Name: "r", Limit: 10, Period: time.Second, Mode: freq.Cluster, Wait: freq.Forever}
		near, _ := f.gate(0, rule)
		far, _ := f.gate(10*ms, rule)
		mustPass(t, near, freq.Cost(10))
		high.saturate(freq.WithPriority(t.Context(), freq.High), far, 30)
		low.saturate(t.Context(), near, 30)
		assert.Zero(t, low.during(2500*ms))
		assert.Equal(t, 20, high.since(time.Time{}))
	})
}

func TestACrowdWithMixedCostsMakesNoLongRun(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	bubble(t, func(t *testing.T) {
		rdb := connect(t, addr)
		rdb.AddHook(tripHook(func(runs []redis.Cmder) {
			args := runs[0].Args()
			assert.LessOrEqual(t, strings.Count(args[len(args)-1].(string), "["), maxRequests+2)
			time.Sleep(ms)
		}))
		gate := newGate(t, New(rdb, noOutage), hourly(1e6))
		require.Equal(t, 3000, flood(gate, 3000, 1, func(caller int) freq.Charge { return freq.Cost(1 + caller%5) }))
	})
}

func TestKeysBeyondTheBudgetAreServedButNotRemembered(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		limiter, link := f.join(0, WithLimiterOptions(freq.WithMaxKeys(90)))
		gate := newGate(t, limiter, hourly(100))
		require.Equal(t, 200, flood(gate, 200, 1, ownKey))
		usage, err := limiter.Usage(t.Context(), "r")
		require.NoError(t, err)
		require.Equal(t, 10, usage.Keys)
		link.down.Store(true)
		require.Equal(t, 10+90, flood(gate, 200, 1, ownKey), "an outage may use the room of keys in memory")
		require.ErrorIs(t, mustRefuse(t, gate, freq.Key("new")).Err, freq.ErrTooManyKeys)

		time.Sleep(3 * time.Hour)
		require.True(t, mustPass(t, gate, freq.Key("new")).Outage)
	})
}

func TestMixedCostsAndSeveralRulesKeepTheTightestBusy(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	tokens, roomy, nearly, hybrid := smooth(2000), smooth(1000), smooth(90), smooth(2000)
	tokens.Burst, roomy.Name, roomy.Burst, nearly.Name, nearly.Burst = 200, "requests", 100, "requests", 9
	hybrid.Burst, hybrid.Mode = 200, freq.Hybrid
	for name, rules := range map[string][]freq.Rule{
		"alone": {tokens}, "hybrid": {hybrid}, "with a roomy rule": {tokens, roomy}, "with a nearly tight rule": {tokens, nearly},
	} {
		for _, processes := range []int{1, 3} {
			t.Run(fmt.Sprint(name, processes), func(t *testing.T) {
				inFleet(t, addr, func(t *testing.T, f *fleet) {
					var m meter
					for range processes {
						gate, _ := f.gate(10*ms, rules...)
						for _, cost := range []int{3, 7, 20, 90} {
							m.saturate(t.Context(), gate, 3, freq.Cost(cost))
						}
					}
					time.Sleep(500 * ms)
					assert.InEpsilon(t, 3*tokens.Limit, m.during(3*time.Second), 0.05)
					assert.LessOrEqual(t, m.busiest(950*ms), tokens.Limit+tokens.Burst)
				})
			})
		}
	}
}
