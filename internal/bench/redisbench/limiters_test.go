package redisbench

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/redisfreq"
)

// No benchmark reaches the limit, and no permit comes back while it runs.
// Over the shorter period it is 12,000 a second, which retrygen leases.
const (
	limit          = 1 << 30
	period         = 24 * time.Hour
	unleasedPeriod = 1000 * period
)

var errRefused = errors.New("the call was not let through by Redis")

// A takeFunc takes one permit and returns how many of the key's are in use.
type takeFunc func(ctx context.Context, key string) (used int, err error)

type implementation struct {
	name string
	open func(*testing.B, *redis.Client) takeFunc
}

var implementations = []implementation{
	{"retrygen", openRetrygen(unleasedPeriod)},
	{"retrygen-leased", openRetrygen(period)},
	{"ulule", openUlule},
	{"redis_rate", openRedisRate},
}

func openRetrygen(period time.Duration) func(*testing.B, *redis.Client) takeFunc {
	return func(b *testing.B, rdb *redis.Client) takeFunc {
		// A stall of the machine must not become an outage. The limit's size costs nothing.
		gate, err := redisfreq.New(rdb, redisfreq.WithOutageLimit(outageLimit)).
			Gate(freq.Rule{Name: "bench", Limit: limit, Period: period, Mode: freq.Cluster})
		require.NoError(b, err)
		return func(ctx context.Context, key string) (int, error) {
			decision, err := gate.Take(ctx, freq.Key(key))
			if err == nil && decision.Mode != freq.Cluster {
				err = errRefused
			}
			return decision.Count, err
		}
	}
}

func openUlule(b *testing.B, rdb *redis.Client) takeFunc {
	store, err := ululeredis.NewStore(rdb)
	require.NoError(b, err)
	peer := limiter.New(store, limiter.Rate{Limit: limit, Period: period})
	return func(ctx context.Context, key string) (int, error) {
		state, err := peer.Get(ctx, key)
		if err == nil && state.Reached {
			err = errRefused
		}
		return int(state.Limit - state.Remaining), err
	}
}

func openRedisRate(_ *testing.B, rdb *redis.Client) takeFunc {
	peer := redis_rate.NewLimiter(rdb)
	// It refills steadily, so the rate is low and the burst is the limit.

	rule := redis_rate.Limit{Rate: 1, Period: time.Hour, Burst: limit}
	return func(ctx context.Context, key string) (int, error) {
		result, err := peer.Allow(ctx, key, rule)
		if err != nil {
			return 0, err
		}
		if result.Allowed != 1 {
			return 0, errRefused
		}
		return limit - result.Remaining, nil
	}
}
