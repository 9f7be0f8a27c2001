package redisfreq

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

func TestRedisDecidesAsMemoryDoes(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	for seed := range uint64(24) {
		inFleet(t, addr, func(t *testing.T, f *fleet) {
			random := rand.New(rand.NewPCG(seed, 0))
			// Spans are a few ticks, so that instants often coincide.
			tick := []time.Duration{60 * ms, 3 * time.Second}[seed%2]
			rule := freq.Rule{Name: "r", Limit: 1 + random.IntN(5), Mode: freq.Cluster, Pushback: 9 * tick}
			if seed%4 < 2 {
				rule.Outage = freq.Refuse() // With no tally to keep, most calls take the script's short way.
			}
			rule.Period, rule.Ban = time.Duration(1+random.IntN(12))*tick, time.Duration(random.IntN(3))*4*tick
			rule.Extend = rule.Ban > 0 && random.IntN(2) == 0
			if random.IntN(2) == 0 {
				rule.Smooth, rule.Burst = true, 1+random.IntN(6)
			}
			shared, _ := f.join(0)
			limiters := [2]*freq.Limiter{freq.New(), shared}
			gates := [2]*freq.Gate{newGate(t, limiters[0], rule), newGate(t, shared, rule)}
			var permits [2][]*freq.Permit

			for step := range 120 {
				time.Sleep(time.Duration(random.IntN(2)*random.IntN(5)) * tick)
				action, cost, recent := random.IntN(20), 1+random.IntN(rule.Capacity()), 1+random.IntN(3)
				var outcomes [2]string
				for i, gate := range gates {
					switch latest := permits[i][max(len(permits[i])-recent, 0):]; {
					case action == 0:
						gate.Pause(t.Context(), time.Duration(cost)*tick)
					case action == 1:
						require.NoError(t, limiters[i].Reset(t.Context(), "r", ""))
						permits[i] = nil
					case action < 5 && len(latest) > 0:
						latest[0].Settle(t.Context(), "r", int64(cost*recent))
					case action < 7 && len(latest) > 0:
						latest[0].Settle(t.Context(), "r", 0)
					default:
						permit, err := gate.Acquire(t.Context(), freq.Terms{Wait: []time.Duration{freq.NoWait, 0}[action%2]}, freq.Cost(cost))
						if outcomes[i] = fmt.Sprint(permit.Decision.Count, err); err == nil {
							permits[i] = append(permits[i], &permit)
						}
					}
				}
				require.Equal(t, outcomes[0], outcomes[1], "seed %d, step %d: %+v", seed, step, rule)
			}
			require.Empty(t, f.log.String())
		})
	}
}

//go:embed testdata/first-release.lua
var firstReleaseScript string

// An oldProcess takes permits with the script of the first release.
type oldProcess struct {
	rdb    *redis.Client
	prefix string
	rule   freq.Rule
	runs   int
}

// take reports whether the script let a call through, which it shows by moving the end or the count on.
func (p *oldProcess) take(t *testing.T) bool {
	var interval int64
	if p.rule.Smooth {
		interval = p.rule.Period.Microseconds() / int64(p.rule.Limit)
	}
	p.runs++
	// Both run in one script, so that nothing comes between them.
	both := "local reply = (function()\n" + firstReleaseScript + "\nend)()\nreturn reply .. ',' .. (redis.call('GET', KEYS[2]) or '')"
	cmd := redis.NewStringCmd(t.Context(), "eval", both, 2, p.prefix+":v1:{}old", p.prefix+":v1:r:", p.runs,
		fmt.Sprintf("[%d,%d,%d,0,0,0,1,1]", p.rule.Capacity(), p.rule.Period.Microseconds(), interval), 2000)
	require.NoError(t, p.rdb.Process(t.Context(), cmd))
	states := strings.Split(cmd.Val(), ",")[1:]
	require.NotEqual(t, "!", states[0], "the old script must understand what the new one stores")
	var numbers [2][4]int64
	for i, state := range states {
		for j, field := range strings.Fields(state) {
			n, err := strconv.ParseInt(field, 10, 64)
			require.NoError(t, err)
			numbers[i][j] = n
		}
	}
	require.GreaterOrEqual(t, numbers[1][0], numbers[0][0], "the old script must forgive nothing")
	return numbers[0] != numbers[1]
}

func TestOldAndNewProcessesShareALimit(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	window, bucket := smooth(50), smooth(50)
	window.Smooth, bucket.Burst = false, 10
	for _, rule := range []freq.Rule{smooth(50), window, bucket} {
		for _, rule.Wait = range []time.Duration{0, freq.Forever} {
			inFleet(t, addr, func(t *testing.T, f *fleet) {
				var all meter
				old, oldPasses := &oldProcess{rdb: setClock(connect(t, addr), bubbleClock), prefix: f.prefix, rule: rule}, 0
				gate, _ := f.gate(2*ms, rule)
				time.AfterFunc(500*ms, func() { all.saturate(t.Context(), gate, 4) })
				for end := time.Now().Add(2900 * ms); time.Now().Before(end); time.Sleep(7 * ms) {
					if old.take(t) {
						all.add(1)
						oldPasses++
					}
				}
				assert.Positive(t, oldPasses)
				assert.GreaterOrEqual(t, all.since(time.Time{}), 140, "%+v", rule)
				assert.LessOrEqual(t, all.since(time.Time{}), 150+rule.Burst, "%+v", rule)
				if rule.Smooth {
					assert.LessOrEqual(t, all.busiest(time.Second-2*ms), rule.Limit+rule.Capacity()-1)
				}
			})
		}
	}
}

func TestAClockSetBackStretchesNoPauseOrBan(t *testing.T) {
	t.Parallel()
	addr, now := newServer(t), bubbleStart
	rule := freq.Rule{Name: "r", Limit: 1, Period: time.Second, Ban: 5 * time.Second, Pushback: time.Minute, Mode: freq.Cluster}
	gate := newGate(t, New(setClock(connect(t, addr), func() time.Time { return now }), noOutage), rule)
	gate.Pause(t.Context(), 3*time.Second, freq.Key("paused"))
	require.Equal(t, 1, flood(gate, 1, 2, oneKey))

	now = now.Add(-time.Hour)
	require.Equal(t, 3*time.Second, mustRefuse(t, gate, freq.Key("paused")).RetryAfter)
	require.Equal(t, 5*time.Second, mustRefuse(t, gate, oneKey(0)).RetryAfter)
	now = now.Add(5 * time.Second)
	mustPass(t, gate, freq.Key("paused"))
	mustPass(t, gate, oneKey(0))
}
