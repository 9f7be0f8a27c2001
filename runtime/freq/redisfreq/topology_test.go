package redisfreq

import (
	"context"
	"fmt"
	"hash/fnv"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq"
)

func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for Redis to fail over")
	}
	t.Parallel()
}

// awaitFailover returns once Redis has decided calls on thirty keys in a row. Without help,
// a Cluster client looks for a new master only once a minute.
func awaitFailover(t *testing.T, gate *freq.Gate) {
	t.Helper()
	require.Eventually(t, func() bool {
		for key := range 30 {
			if decision, _ := gate.Take(t.Context(), ownKey(key)); decision.Mode != freq.Cluster {
				return false
			}
		}
		return true
	}, 40*time.Second, 20*ms)
}

func TestClusterFailover(t *testing.T) {
	slow(t)
	cluster := redistest.NewCluster(t)
	_, err := cluster.AddReplica(t.Context(), 0)
	require.NoError(t, err)
	require.NoError(t, cluster.SetNodeTimeout(t.Context(), 2*time.Second))
	var log logbook
	gate := newGate(t, New(closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs()})), log.option()), hourly(1e6))
	awaitFailover(t, gate)
	cluster.Nodes[0].Stop()
	awaitFailover(t, gate)
	assert.Contains(t, log.String(), outageBegan)
}

func TestSentinelFailoverKeepsTheCounts(t *testing.T) {
	slow(t)
	sentinel := redistest.NewSentinel(t)
	rdb := closing(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: redistest.MasterName, SentinelAddrs: []string{sentinel.Watcher.Addr}}))
	gate := newGate(t, New(rdb, new(logbook).option()), hourly(1e6))
	awaitFailover(t, gate)
	mustPass(t, gate, freq.KeyCost(500, "k"))
	replica := connect(t, sentinel.Replica.Addr)
	eventually(t, func() bool { return replica.Exists(t.Context(), "retrygen:v1:r:k").Val() == 1 })
	sentinel.Master.Stop()
	awaitFailover(t, gate)
	assert.Equal(t, byRedis(501), mustPass(t, gate, freq.Key("k")))
}

func TestOneNodeOrSlotIsAnOutageForItsKeysOnly(t *testing.T) {
	slow(t)
	ctx, cluster := t.Context(), redistest.NewCluster(t)
	rdb := closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs()}))
	var log logbook
	gate := newGate(t, New(rdb, WithOutageLimit(faultLimit), log.option()), hourly(1e6))
	awaitFailover(t, gate)
	masterOf := func(key string) *redis.Client {
		master, err := rdb.MasterForKey(ctx, "retrygen:v1:r:"+key)
		require.NoError(t, err)
		return master
	}

	from, to := masterOf("moving"), connect(t, cluster.Nodes[0].Addr)
	if from.Options().Addr == to.Options().Addr {
		to = connect(t, cluster.Nodes[1].Addr)
	}
	slot := rdb.ClusterKeySlot(ctx, "retrygen:v1:r:moving").Val()
	require.NoError(t, to.Do(ctx, "cluster", "setslot", slot, "importing", from.ClusterMyID(ctx).Val()).Err())
	require.NoError(t, from.Do(ctx, "cluster", "setslot", slot, "migrating", to.ClusterMyID(ctx).Val()).Err())
	for key := range 30 {
		require.True(t, mustPass(t, gate, freq.Key("moving")).Outage)
		require.False(t, mustPass(t, gate, ownKey(key)).Outage)
	}
	require.Zero(t, log.count(outageBegan))

	// Each node has its turn, as one of them also holds the settings.
	for _, node := range cluster.Nodes[:2] {
		require.NoError(t, node.Freeze())
		for key := range 30 {
			frozen := masterOf(strconv.Itoa(key)).Options().Addr == node.Addr
			require.Equal(t, frozen, mustPass(t, gate, ownKey(key)).Outage, log.String())
		}
		require.NoError(t, node.Thaw())
		awaitFailover(t, gate)
	}
}

// A shardingProxy routes each script to one of several servers by its first key, as
// twemproxy and Envoy do.
type shardingProxy struct {
	tripHook
	shards []*redis.Client
}

func (p shardingProxy) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		hash := fnv.New32()
		fmt.Fprint(hash, cmd.Args()[3])
		return p.shards[hash.Sum32()%uint32(len(p.shards))].Process(ctx, cmd)
	}
}

func TestAShardingProxyDoesNotMultiplyTheLimit(t *testing.T) {
	t.Parallel()
	proxy := shardingProxy{shards: []*redis.Client{connect(t, newServer(t)), connect(t, newServer(t))}}
	passed := 0
	for range 6 {
		rdb := connect(t, proxy.shards[0].Options().Addr)
		rdb.AddHook(proxy)
		passed += flood(newGate(t, New(rdb, noOutage), hourly(3)), 20, 3, ownKey)
	}
	assert.Equal(t, 20*3, passed)
}

func TestSlowConnectionsAreNoOutage(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	bubble(t, func(t *testing.T) {
		var log logbook
		rdb := closing(t, redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, CredentialsProviderContext: func(context.Context) (_, _ string, _ error) {
			time.Sleep(1500 * ms)
			return "", "", nil
		}}))
		gate := newGate(t, New(rdb, log.option()), hourly(1))
		require.Equal(t, 50, flood(gate, 50, 2, ownKey))
		require.Empty(t, log.String())
	})
}

func TestACrowdInTheQueueIsNoOutage(t *testing.T) {
	t.Parallel()
	inFleet(t, newServer(t), func(t *testing.T, f *fleet) {
		limiter, _ := f.join(200*ms, WithOutageLimit(250*ms))
		gate := newGate(t, limiter, hourly(1))
		began := time.Now()
		require.Equal(t, 3000, flood(gate, 3000, 1, ownKey))
		require.Greater(t, time.Since(began), time.Second)
		require.Empty(t, f.log.String())
	})
}

func TestADistantServerIsReached(t *testing.T) {
	t.Parallel()
	proxy := redistest.NewProxy(t, newServer(t), 90*ms)
	awaitRecovery(t, newGate(t, New(connect(t, proxy.Addr), new(logbook).option()), hourly(1e6)))
}

func TestAClosedClientIsReportedOnlyIfCallsGoOn(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	bubble(t, func(t *testing.T) {
		var log logbook
		rdb := connect(t, addr)
		gate := newGate(t, New(rdb, noOutage, log.option()), hourly(100))
		permit := acquire(t, gate)
		require.NoError(t, rdb.Close())
		permit.Settle(t.Context(), "r", 2)
		time.Sleep(time.Minute)
		require.Empty(t, log.String())
		mustPass(t, gate)
		require.Equal(t, 1, log.count("client is closed"))
	})
}

// A mutedConn drops what is written to it once it is told to.
type mutedConn struct {
	net.Conn
	muted *atomic.Bool
	pipe  net.Conn
}

func (c *mutedConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		c.Close()
		c.Conn = c.pipe
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestAServerThatFallsSilentHoldsCallsForTheOutageLimit(t *testing.T) {
	t.Parallel()
	addr := newServer(t)
	bubble(t, func(t *testing.T) {
		var muted atomic.Bool
		rdb := closing(t, redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, Dialer: func(_ context.Context, network, addr string) (net.Conn, error) {
			conn, err := net.Dial(network, addr)
			pipe, _ := net.Pipe()
			return &mutedConn{conn, &muted, pipe}, err
		}}))
		rule := hourly(1000)
		rule.Outage = freq.Refuse()
		gate := newGate(t, New(rdb, new(logbook).option()), rule)
		mustPass(t, gate)
		muted.Store(true)
		var wg sync.WaitGroup
		for key := range 600 {
			wg.Go(func() {
				began := time.Now()
				assert.ErrorIs(t, mustRefuse(t, gate, ownKey(key)).Err, freq.ErrOutage)
				assert.LessOrEqual(t, time.Since(began), 250*ms)
			})
			time.Sleep(ms)
		}
		wg.Wait()

		muted.Store(false)
		time.Sleep(time.Minute)
		assert.Equal(t, byRedis(2), mustPass(t, gate), "the first call after a quiet spell asks Redis")
	})
}
