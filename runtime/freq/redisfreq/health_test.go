package redisfreq

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
)

// keepCalling calls for two seconds, too often for a call to try a failed node itself. It
// returns the last decision.
func keepCalling(t *testing.T, gate *freq.Gate, charges ...freq.Charge) (last freq.Decision) {
	for range 20 {
		time.Sleep(100 * ms)
		last, _ = gate.Take(t.Context(), charges...)
	}
	return last
}

func TestAnOutageEndsAlthoughARateWasChangedMeanwhile(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		gate, link := f.gate(ms, hourly(1000))
		link.down.Store(true)
		require.True(t, mustPass(t, gate).Outage)

		operator, _ := f.join(ms)
		newGate(t, operator, hourly(1000))
		require.NoError(t, operator.SetRate(t.Context(), "r", freq.Rate{Limit: 5000, Period: time.Hour}))
		link.down.Store(false)
		assert.Equal(t, freq.Cluster, keepCalling(t, gate).Mode)
		assert.NoError(t, gate.Check(freq.Cost(5000)))
		assert.Equal(t, []int{1, 1}, []int{f.log.count(outageBegan), f.log.count(outageEnded)})
	})
}

func TestAStrangeReplyToAProbeEndsNoOutage(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		gate := f.detoured(hourly(1000), func(run redis.Cmder) error {
			run.Args()[0], run.Args()[1] = "eval", `return ARGV[1] .. " 0 noon 0,0:"`
			return nil
		})
		assert.True(t, keepCalling(t, gate).Outage)
		assert.Equal(t, []int{1, 0}, []int{f.log.count(errBadReply.Error()), f.log.count(outageEnded)})
	})
}

type slotMovingError struct{}

func (slotMovingError) Error() string {
	return "TRYAGAIN Multiple keys request during rehashing of slot"
}
func (slotMovingError) RedisError() {}

func TestAMovingSlotIsLoggedOnceAndFailsNoOtherKey(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		gate := f.detoured(hourly(1000), func(run redis.Cmder) error {
			if strings.Contains(fmt.Sprint(run.Args()[3:]), ":r:moving") {
				return slotMovingError{}
			}
			return nil
		})
		assert.True(t, keepCalling(t, gate, freq.Key("moving")).Outage)
		assert.Equal(t, byRedis(1), mustPass(t, gate, freq.Key("settled")))
		assert.Equal(t, []int{1, 0}, []int{f.log.count("slot is being moved"), f.log.count(outageBegan)})
	})
}

// The client is told the slots, so that plain servers can stand in for a Cluster's nodes.
func TestAFailedMasterFailsItsOwnKeysUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	failing, sound := newServer(t), newServer(t)
	bubble(t, func(t *testing.T) {
		var failed, replaced atomic.Bool
		rdb := closing(t, redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
			master := failing
			if replaced.Load() {
				master = sound
			}
			return []redis.ClusterSlot{
				{Start: 0, End: 8191, Nodes: []redis.ClusterNode{{Addr: master}}},
				{Start: 8192, End: 16383, Nodes: []redis.ClusterNode{{Addr: sound}}},
			}, nil
		}}))
		rdb.OnNewNode(func(node *redis.Client) {
			node.AddHook(detour(func(redis.Cmder) error {
				if failed.Load() && node.Options().Addr == failing {
					return errors.New("down")
				}
				return nil
			}))
		})
		gate := newGate(t, New(rdb, noOutage, new(logbook).option()), hourly(1000))
		mustPass(t, gate)
		time.Sleep(ms) // The slots have been read.

		failed.Store(true)
		var lost []int
		for key := range 10 {
			master, err := rdb.MasterForKey(t.Context(), "retrygen:v1:r:"+strconv.Itoa(key))
			require.NoError(t, err)
			if master.Options().Addr == failing {
				lost = append(lost, key)
			}
			require.Equal(t, master.Options().Addr == failing, mustPass(t, gate, ownKey(key)).Outage, key)
		}
		require.NotEmpty(t, lost)

		replaced.Store(true)
		assert.Equal(t, freq.Cluster, keepCalling(t, gate, ownKey(lost[0])).Mode)
	})
}
