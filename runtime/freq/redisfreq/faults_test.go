package redisfreq

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq"
)

// faultLimit is long enough for a loaded machine, and short enough to sit out.
const faultLimit = 2 * time.Second

// A fault is done to a server, and undone, either as a process or by a command.
type fault struct {
	begin, end func(*redistest.Server) error
	logged     string
}

func command(args ...any) func(*redistest.Server) error {
	return func(server *redistest.Server) error {
		rdb := redis.NewClient(&redis.Options{Addr: server.Addr})
		defer rdb.Close()
		return rdb.Do(context.Background(), args...).Err()
	}
}

func TestFaultsFollowTheOutagePolicy(t *testing.T) {
	t.Parallel()
	master := redistest.New(t)
	host, port, err := net.SplitHostPort(master.Addr)
	require.NoError(t, err)
	for name, f := range map[string]fault{
		"down":          {func(s *redistest.Server) error { s.Stop(); return nil }, (*redistest.Server).Restart, "error="},
		"frozen":        {(*redistest.Server).Freeze, (*redistest.Server).Thaw, "no answer in time"},
		"out of memory": {command("config", "set", "maxmemory", 1), command("config", "set", "maxmemory", 0), "OOM"},
		"read-only":     {command("replicaof", host, port), command("replicaof", "no", "one"), "READONLY"},
		"keys denied":   {command("acl", "setuser", "default", "resetkeys", "~*{}*"), command("acl", "setuser", "default", "allkeys"), "NOPERM"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testFault(t, f)
		})
	}
}

func testFault(t *testing.T, f fault) {
	var log logbook
	var trips atomic.Int64
	server := redistest.New(t)
	// A call that waited for the client's own timeout would time the test out.
	rdb := closing(t, redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Hour}))
	rdb.AddHook(tripHook(func([]redis.Cmder) { trips.Add(1) }))
	limiter := New(rdb, WithOutageLimit(faultLimit), log.option())
	gateFor := func(name string, outage freq.Outage) *freq.Gate {
		return newGate(t, limiter, freq.Rule{Name: name, Limit: 5, Period: time.Hour, Mode: freq.Cluster, Outage: outage})
	}
	secret := func(int) freq.Charge { return freq.Key("secret") }
	refusing := gateFor("refuse", freq.Refuse())
	require.Equal(t, byRedis(1), mustPass(t, refusing, secret(0)))

	require.NoError(t, f.begin(server))
	require.ErrorIs(t, mustRefuse(t, refusing, secret(0)).Err, freq.ErrOutage)
	require.Equal(t, 5, flood(gateFor("local", freq.Whole()), 4, 5, secret))
	require.Equal(t, 2, flood(gateFor("share", freq.Local(2, time.Hour)), 4, 5, secret))
	require.Equal(t, 1, flood(gateFor("tenth", freq.Outage{}), 4, 5, secret))
	require.Equal(t, 20, flood(gateFor("pass", freq.Pass()), 4, 5, secret))

	// A second probe starts only if the first, which a PING might have passed, failed.
	trips.Store(0)
	eventually(t, func() bool { return flood(refusing, 1, 1, secret) > 0 || trips.Load() >= 2 })
	require.Equal(t, 1, log.count("\n"), log.String())
	require.Contains(t, log.String(), f.logged)

	require.NoError(t, f.end(server))
	eventually(t, func() bool { return flood(refusing, 1, 1, secret) > 0 })
	require.Equal(t, 1, log.count(outageBegan))
	require.Equal(t, 1, log.count(outageEnded))
	require.NotContains(t, log.String(), "secret")
}

func TestRedisDownAtStartUp(t *testing.T) {
	t.Parallel()
	server := redistest.New(t)
	server.Stop()
	gate := newGate(t, New(connect(t, server.Addr), new(logbook).option()), hourly(1))
	require.True(t, mustPass(t, gate).Outage)
	mustRefuse(t, gate)

	require.NoError(t, server.Restart())
	awaitRecovery(t, gate)
}

func TestLostDataIsReportedAndLimitsCarryOn(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*redistest.Server) error{
		"restarted": (*redistest.Server).Restart,
		"flushed":   command("flushall"),
	} {
		t.Run(name, func(t *testing.T) {
			var log logbook
			server := redistest.New(t)
			gate := newGate(t, New(connect(t, server.Addr), noOutage, log.option()), hourly(3))
			require.Equal(t, 3, flood(gate, 1, 9, oneKey))
			require.NoError(t, lose(server))
			require.Equal(t, 3, flood(gate, 1, 9, oneKey))
			require.Equal(t, 1, log.count("\n"))
			require.Contains(t, log.String(), "Redis has lost keys")
		})
	}
}

func TestClusterFaults(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	open := func(t *testing.T, dialer dialFunc, opts ...Option) (*freq.Gate, *logbook) {
		log := new(logbook)
		rdb := closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), Dialer: dialer}))
		return newGate(t, New(rdb, append(opts, WithPrefix(t.Name()), log.option())...), hourly(3)), log
	}

	t.Run("scripts flushed under a pipeline", func(t *testing.T) {
		gate, log := open(t, nil, noOutage)
		require.Equal(t, 64, flood(gate, 64, 1, ownKey))
		require.NoError(t, command("script", "flush")(cluster.Nodes[1]))
		require.Equal(t, 64*2, flood(gate, 64, 3, ownKey))
		require.Empty(t, log.String())
	})

	t.Run("replies dropped from a pipeline", func(t *testing.T) {
		var dropper replyDropper
		gate, log := open(t, dropper.dial, noOutage)
		require.Equal(t, 64, flood(gate, 64, 1, ownKey))
		dropper.toDrop.Store(3)
		require.Equal(t, 64*2, flood(gate, 64, 3, ownKey))
		require.Negative(t, dropper.toDrop.Load())
		require.Empty(t, log.String())
	})
}

func TestDroppedReplyIsChargedOnceAndEarnsNoBan(t *testing.T) {
	t.Parallel()
	var log logbook
	var dropper replyDropper
	rdb := closing(t, redis.NewClient(&redis.Options{Addr: redistest.Addr(t), Dialer: dropper.dial}))
	rule := hourly(3)
	rule.Ban = time.Hour
	gate := newGate(t, New(rdb, noOutage, log.option()), rule)
	mustPass(t, gate)
	for count := 2; count <= 3; count++ {
		dropper.toDrop.Store(2)
		require.Equal(t, byRedis(count), mustPass(t, gate))
		require.Negative(t, dropper.toDrop.Load())
	}
	require.Regexp(t, `^\d+ 3 0 0$`, rdb.Get(t.Context(), "retrygen:v1:r:").Val())
	require.Empty(t, log.String())
}

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// A replyDropper cuts connections once the server has run the script and answered.
type replyDropper struct {
	toDrop atomic.Int64 // negative once a reply has been let through
}

func (d *replyDropper) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &droppingConn{Conn: conn, dropper: d}, nil
}

type droppingConn struct {
	net.Conn
	dropper         *replyDropper
	sentScript, cut bool
}

func (c *droppingConn) Write(p []byte) (int, error) {
	c.sentScript = bytes.Contains(p, []byte("evalsha"))
	return c.Conn.Write(p)
}

func (c *droppingConn) Read(p []byte) (int, error) {
	if !c.cut {
		n, err := c.Conn.Read(p)
		if c.cut = n > 0 && c.sentScript && c.dropper.toDrop.Add(-1) >= 0; !c.cut {
			return n, err
		}
	}
	return 0, io.EOF
}

func TestForeignKeyFailsOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	rdb := connect(t, redistest.New(t).Addr)
	junk := []string{"", "hello", "1 2 3", "1 2 3 4 5", "-1 0 0 0", "1,2 3 4", "!", "1e9 0 0 0", "0 0 " + strings.Repeat("9", 400) + " 0"}
	keyOf := func(caller int) string { return "secret" + strings.Repeat("x", caller) }
	for i, value := range junk {
		require.NoError(t, rdb.Set(t.Context(), "retrygen:v1:r:"+keyOf(i), value, 0).Err())
	}
	list := "retrygen:v1:r:" + keyOf(len(junk))
	require.NoError(t, rdb.RPush(t.Context(), list, "kept").Err())

	var log logbook
	rule := hourly(5)
	rule.Outage = freq.Refuse()
	gate := newGate(t, New(rdb, noOutage, log.option()), rule)
	const healthy = 20
	require.Equal(t, healthy*5, flood(gate, len(junk)+1+healthy, 10, func(caller int) freq.Charge { return freq.Key(keyOf(caller)) }))

	require.Equal(t, 1, log.count("\n"))
	require.Contains(t, log.String(), "holds something else")
	require.NotContains(t, log.String(), "secret")
	require.Equal(t, []string{"kept"}, rdb.LRange(t.Context(), list, 0, -1).Val())
	for i, value := range junk {
		require.Equal(t, value, rdb.Get(t.Context(), "retrygen:v1:r:"+keyOf(i)).Val())
	}
}
