package freq_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

// worstCase is what the package's documentation promises for any span of a period.
func worstCase(r freq.Rule) int {
	if r.Smooth {
		return r.Limit + r.Capacity() - 1
	}
	return 2*r.Limit - 1
}

func busiestSpan(passes []time.Time, period time.Duration) (most int) {
	slices.SortFunc(passes, time.Time.Compare)
	from := 0
	for i, at := range passes {
		for at.Sub(passes[from]) >= period {
			from++
		}
		most = max(most, i-from+1)
	}
	return most
}

func randomRule(r *rand.Rand, name string) freq.Rule {
	rule := freq.Rule{Name: name, Limit: 1 + r.IntN(7), Period: time.Duration(1+r.IntN(20)) * 50 * ms, Pushback: time.Second}
	if rule.Smooth = r.IntN(2) == 0; rule.Smooth {
		rule.Burst = r.IntN(4)
	}
	if r.IntN(4) == 0 {
		rule.Ban, rule.Extend = time.Duration(1+r.IntN(500))*ms, r.IntN(2) == 0
	}
	return rule
}

// Random calls, which wait, give up and pause, go through random sets of rules.
// Each is counted at the instant it is let through.
func TestNoSpanHoldsMoreThanTheWorstCase(t *testing.T) {
	for seed := range uint64(210) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			l := freq.New()
			rules := []freq.Rule{randomRule(r, "a"), randomRule(r, "b"), randomRule(r, "c")}
			var mu sync.Mutex
			var wg sync.WaitGroup
			passes := map[string][]time.Time{}

			for range 200 {
				time.Sleep(time.Duration(r.IntN(4)*r.IntN(20)) * 5 * ms)
				var chosen []freq.Rule
				longest := time.Duration(0)
				for _, i := range r.Perm(3)[:1+r.IntN(3)] {
					rule := rules[i]
					rule.Wait = []time.Duration{0, 300 * ms, 2 * time.Second, freq.Forever}[r.IntN(4)]
					chosen, longest = append(chosen, rule), max(longest, rule.Wait)
				}
				g := gate(t, l, chosen...)
				ctx, cancel := context.WithCancel(t.Context())
				if r.IntN(5) == 0 {
					time.AfterFunc(time.Duration(r.IntN(500))*ms, cancel)
				}
				if r.IntN(50) == 0 {
					g.Pause(ctx, 400*ms)
				}
				wg.Go(func() {
					defer cancel()
					began := time.Now()
					_, err := g.Take(ctx)
					assert.LessOrEqual(t, time.Since(began)-20*ms, longest, "seed %d", seed)
					mu.Lock()
					defer mu.Unlock()
					for i := 0; err == nil && i < len(chosen); i++ {
						passes[chosen[i].Name] = append(passes[chosen[i].Name], time.Now())
					}
				})
			}
			wg.Wait() // a lost wake-up would be reported here as a deadlock

			for _, rule := range rules {
				require.NotEmpty(t, passes[rule.Name], "seed %d", seed)
				require.LessOrEqual(t, busiestSpan(passes[rule.Name], rule.Period), worstCase(rule), "seed %d: %+v", seed, rule)
			}
		})
	}
}

func TestWorstCasesAreReached(t *testing.T) {
	for _, rule := range []freq.Rule{{}, {Smooth: true}, {Smooth: true, Burst: 4}} {
		synctest.Test(t, func(t *testing.T) {
			rule.Name, rule.Limit, rule.Period = "r", 10, time.Minute
			g := gate(t, freq.New(), rule)
			pass(t, g)
			time.Sleep(59 * time.Second)
			var passes []time.Time
			for range 2000 {
				if _, err := g.Take(t.Context()); err == nil {
					passes = append(passes, time.Now())
				} else {
					time.Sleep(100 * ms)
				}
			}
			assert.Equal(t, worstCase(rule), busiestSpan(passes, rule.Period))
		})
	}
}
