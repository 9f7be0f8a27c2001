package redisfreq

import (
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

func FuzzKeyEncoding(f *testing.F) {
	long := strings.Repeat("\xff", maxName)
	f.Add("p", "a:b", "c", "p", "a", "b:c")
	f.Add("p:v1:a", "b", "", "p", "a:v1:b", "")
	f.Add(":", "r", "", "%3A", "r", "")
	f.Add("{p}", "{r}", "{k}", "", "\x00 '\"", "\r\n")
	f.Add(long+"1", long+"1", long, long+"2", long+"1", long)
	f.Add(long, long, "k", long, string(appendName(nil, long+"1")), "k")
	script := &step.Script{Format: "v1"}
	plain := regexp.MustCompile(`^[\w./@%#:-]+$`)
	f.Fuzz(func(t *testing.T, prefix1, name1, key1, prefix2, name2, key2 string) {
		first := newKeyspace(prefix1).names(&step.Address{Script: script, Rule: name1, Key: key1})[0]
		second := newKeyspace(prefix2).names(&step.Address{Script: script, Rule: name2, Key: key2})[0]
		require.Equal(t, prefix1 == prefix2 && name1 == name2 && key1 == key2, first == second)
		require.Regexp(t, plain, first)
		require.LessOrEqual(t, len(first), 3*(2*maxName+len(key1))+len(":v1::"))
		prefix, _, _ := strings.Cut(first, ":v1:")
		require.Equal(t, "no access to '"+prefix+":...' here", redact("no access to '"+first+"' here"))
	})
}

// formatV1 is what version 1 stores. Fleets run old and new code side by side, so
// a change here needs a new step.Script.Format.
var formatV1 = map[string]string{
	"retrygen:v1:window:":                                 "4102444801000000 2 0 0",
	"retrygen:v1:window:ada@example.com":                  "4102444801000000 2 4102444860000000 0",
	"retrygen:v1:window:%7Ba%20b%3A%C3%A9%7D":             "0 0 0 4102444805000000",
	"retrygen:v1:window:%231%3Aa2%3Abc":                   "4102444801000000 2 0 0",
	"retrygen:v1:window:%23" + longKeyDigest:              "4102444801000000 2 0 0",
	"retrygen:v1:" + longNameStart + longNameDigest + ":": "4102444800333334 1 0 0",
}

const (
	longKeyDigest  = "b5675924c6fa1251d3b52a201b09edee7f46e44b96e94ac8cdae04ab4336f829"
	longNameStart  = "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn#"
	longNameDigest = "0bf2917cc7e3d671a8cb2cea35cfffbc6586cfda9f0ae830a6e1f2295b74fc8c"
)

func TestStoredFormatVersion1(t *testing.T) {
	t.Parallel()
	rdb := setClock(connect(t, redistest.Addr(t)), func() time.Time { return bubbleStart })
	gates := func() (window, smooth *freq.Gate) {
		limiter := New(rdb, noOutage)
		return newGate(t, limiter, freq.Rule{Name: "window", Limit: 2, Period: time.Second, Ban: time.Minute, Pushback: time.Minute, Mode: freq.Cluster}),
			newGate(t, limiter, freq.Rule{Name: strings.Repeat("n", 129), Limit: 3, Period: time.Second, Smooth: true, Mode: freq.Cluster})
	}
	full := [][]string{nil, {"a", "bc"}, {strings.Repeat("k", 65)}}
	banned, paused := freq.KeyCost(2, "ada@example.com"), freq.Key("{a b:é}")

	t.Run("is written", func(t *testing.T) {
		window, smooth := gates()
		for _, key := range full {
			mustPass(t, window, freq.KeyCost(2, key...))
		}
		mustPass(t, window, banned)
		mustRefuse(t, window, banned)
		window.Pause(t.Context(), 5*time.Second, paused)
		mustPass(t, smooth)

		stored := map[string]string{}
		for _, key := range rdb.Keys(t.Context(), "*").Val() {
			stored[key] = rdb.Get(t.Context(), key).Val()
		}
		require.Equal(t, "[2000,4102444800000000]", stored["retrygen:v1:{retrygen:v1:window:}"])
		maps.DeleteFunc(stored, func(key, _ string) bool { return strings.HasPrefix(key, "retrygen:v1:{") })
		require.Equal(t, formatV1, stored)
	})

	t.Run("is read", func(t *testing.T) {
		require.NoError(t, rdb.FlushAll(t.Context()).Err())
		require.NoError(t, rdb.MSet(t.Context(), formatV1).Err())
		window, smooth := gates()
		waitFor := func(gate *freq.Gate, charge freq.Charge) time.Duration {
			decision, err := gate.Try(t.Context(), charge)
			require.ErrorIs(t, err, freq.ErrLimited)
			return decision.Wait
		}
		for _, key := range full {
			assert.Equal(t, time.Second, waitFor(window, freq.Key(key...)))
		}
		assert.Equal(t, time.Minute, waitFor(window, banned))
		assert.Equal(t, 5*time.Second, waitFor(window, paused))
		assert.Equal(t, 333_334*time.Microsecond, waitFor(smooth, freq.Charge{}))
	})
}

func TestKeysUsedOnceAllExpire(t *testing.T) {
	t.Parallel()
	rdb := connect(t, redistest.New(t).Addr)
	gate := newGate(t, New(rdb, noOutage), freq.Rule{Name: "r", Limit: 1, Period: time.Second, Mode: freq.Cluster})
	require.Equal(t, 5000, flood(gate, 5000, 1, ownKey))

	counts := regexp.MustCompile(`keys=(\d+),expires=(\d+)`).FindStringSubmatch(rdb.Info(t.Context(), "keyspace").Val())
	require.Equal(t, counts[1], counts[2])
	eventually(t, func() bool {
		states, err := rdb.Keys(t.Context(), "retrygen:v1:r:*").Result()
		return err == nil && len(states) == 0
	})
}

func TestNoTextChoosesASlot(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	rdb := closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs()}))
	rule := hourly(1)
	rule.Name = "{tag}"
	gate := newGate(t, New(rdb, WithPrefix("{tag}"), noOutage), rule)
	flood(gate, 60, 1, func(caller int) freq.Charge { return freq.Key("{tag}" + strings.Repeat("x", caller)) })
	for _, node := range cluster.Nodes {
		require.Positive(t, connect(t, node.Addr).DBSize(t.Context()).Val())
	}
}

func TestClusterBehindOneAddress(t *testing.T) {
	t.Parallel()
	rdb := connect(t, redistest.New(t, "--cluster-enabled", "yes").Addr)
	early := newGate(t, New(rdb, noOutage, new(logbook).option()), hourly(2))
	require.True(t, mustPass(t, early).Outage, "no slot is served yet")

	require.NoError(t, rdb.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	awaitRecovery(t, early)

	var log logbook
	require.Equal(t, 64*2, flood(newGate(t, New(rdb, noOutage, log.option()), hourly(2)), 64, 3, ownKey))
	require.Empty(t, log.String())
}
