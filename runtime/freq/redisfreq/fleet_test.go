package redisfreq

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/retrygen/retrygen/internal/redistest"
	"github.com/retrygen/retrygen/runtime/freq"
)

const (
	roleVariable = "REDISFREQ_TEST_ROLE"
	addrVariable = "REDISFREQ_TEST_ADDR"
)

var (
	floodedRule = hourly(5000)
	hintedRule  = freq.Rule{Name: "r", Limit: 1, Period: time.Second, Mode: freq.Cluster, Wait: time.Hour, Pushback: time.Minute}
	bubbleStart = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
)

func TestMain(m *testing.M) {
	logging.Disable()
	if role := os.Getenv(roleVariable); role != "" {
		if err := playReplica(role, redis.NewClient(&redis.Options{Addr: os.Getenv(addrVariable)})); err != nil {
			log.Fatal(err)
		}
		return
	}
	// After failed dials, go-redis sleeps for a second before it notices that its client is closed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

// playReplica is the whole life of another process of the fleet.
func playReplica(role string, rdb *redis.Client) error {
	if role == "hint" {
		gate, err := New(setClock(rdb, func() time.Time { return bubbleStart }), noOutage).Gate(hintedRule)
		if err == nil {
			gate.Pause(context.Background(), 30*time.Second)
		}
		return err
	}
	if role == "busy" {
		return callUntilInputEnds(rdb)
	}
	gate, err := New(rdb, noOutage).Gate(floodedRule)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	if _, err := io.ReadAll(os.Stdin); err != nil {
		return err
	}
	fmt.Println(flood(gate, 16, 200, oneKey))
	return nil
}

func callUntilInputEnds(rdb *redis.Client) error {
	var book logbook
	gate, err := New(rdb, WithOutageLimit(faultLimit), book.option()).Gate(hourly(1e6))
	if err != nil {
		return err
	}
	fmt.Println("passed:", flood(gate, 1, 1, oneKey))
	go flood(gate, 4, 1e6, ownKey)
	_, err = io.ReadAll(os.Stdin)
	fmt.Println("outages:", book.count(outageBegan))
	return err
}

func replica(t *testing.T, role, addr string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	process := exec.CommandContext(t.Context(), self)
	process.Env = append(os.Environ(), roleVariable+"="+role, addrVariable+"="+addr)
	process.Stderr = os.Stderr
	return process
}

func TestFiveProcessesPassExactlyTheLimit(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	type flooder struct {
		process *exec.Cmd
		start   io.Closer
		output  io.Reader
	}
	flooders := make([]flooder, 5)
	for i := range flooders {
		process := replica(t, "flood", addr)
		start, err := process.StdinPipe()
		require.NoError(t, err)
		output, err := process.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, process.Start())
		_, err = fmt.Fscanf(output, "ready\n")
		require.NoError(t, err)
		flooders[i] = flooder{process, start, output}
	}
	for _, f := range flooders {
		require.NoError(t, f.start.Close())
	}
	total := 0
	for _, f := range flooders {
		var passed int
		_, err := fmt.Fscan(f.output, &passed)
		require.NoError(t, err)
		require.NoError(t, f.process.Wait())
		total += passed
	}
	require.Equal(t, floodedRule.Limit, total)
}

func TestHintPausesAnotherProcessAndItsWaiters(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	bubble(t, func(t *testing.T) {
		gate := newGate(t, New(setClock(connect(t, addr), bubbleClock), noOutage), hintedRule)
		mustPass(t, gate)
		waited := make(chan time.Duration)
		go func() {
			decision, err := gate.Take(t.Context())
			assert.NoError(t, err)
			waited <- decision.Wait
		}()
		synctest.Wait()

		require.NoError(t, replica(t, "hint", addr).Run())

		newcomer := newGate(t, New(setClock(connect(t, addr), bubbleClock), noOutage), hintedRule)
		decision, err := newcomer.Try(t.Context())
		require.ErrorIs(t, err, freq.ErrLimited)
		require.Equal(t, 30*time.Second, decision.Wait)
		require.Equal(t, 30*time.Second, <-waited)
	})
}

func TestHybridShieldsRedisFromAFlood(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	bubble(t, func(t *testing.T) {
		// Calls come one at a time, so each run is one decision.
		var decisions atomic.Int64
		rdb := setClock(connect(t, addr), bubbleClock)
		rdb.AddHook(tripHook(func(runs []redis.Cmder) { decisions.Add(int64(len(runs))) }))
		nodes := make([]*freq.Gate, 10)
		for i := range nodes {
			nodes[i] = newGate(t, New(rdb, noOutage), freq.Rule{Name: "r", Limit: 20, Period: time.Second, Mode: freq.Hybrid})
		}
		for _, node := range nodes {
			mustPass(t, node, freq.Key("loads the script"))
		}
		decisions.Store(0)
		for range 2 {
			passed := 0
			for call := range 100_000 {
				if _, err := nodes[call%len(nodes)].Take(t.Context()); err == nil {
					passed++
				}
				if call%100 == 99 {
					time.Sleep(time.Millisecond)
				}
			}
			require.Equal(t, 20, passed)
			require.EqualValues(t, 200, decisions.Swap(0))
		}
	})
}

func TestRollingChangeOfLimit(t *testing.T) {
	t.Parallel()
	addr := redistest.Addr(t)
	bubble(t, func(t *testing.T) {
		rdb := setClock(connect(t, addr), bubbleClock)
		deploy := func(rule freq.Rule) *freq.Gate { return newGate(t, New(rdb, noOutage), rule) }
		before := deploy(hourly(5))
		require.Equal(t, 3, flood(before, 1, 3, oneKey))
		require.Zero(t, flood(deploy(hourly(2)), 1, 9, oneKey), "a lower limit counts what was used")
		require.Equal(t, 5, flood(deploy(hourly(8)), 1, 9, oneKey), "a higher limit adds the difference")
		require.Zero(t, flood(before, 1, 9, oneKey))

		faster := deploy(freq.Rule{Name: "r", Limit: 2, Period: time.Second, Mode: freq.Cluster})
		require.Equal(t, time.Second, mustRefuse(t, faster, oneKey(0)).RetryAfter, "the old window is cut to the new period")
		time.Sleep(time.Second)
		require.Equal(t, 2, flood(faster, 1, 9, oneKey))

		smooth := deploy(freq.Rule{Name: "r", Limit: 10, Period: time.Second, Smooth: true, Mode: freq.Cluster})
		require.Equal(t, 100*time.Millisecond, mustRefuse(t, smooth, oneKey(0)).RetryAfter)
	})
}

func TestPrefixesKeepAccountsApart(t *testing.T) {
	t.Parallel()
	rdb := connect(t, redistest.Addr(t))
	account := func(prefix string) *freq.Gate { return newGate(t, New(rdb, WithPrefix(prefix), noOutage), hourly(1)) }
	require.Equal(t, byRedis(1), mustPass(t, account("a")))
	require.Equal(t, byRedis(1), mustPass(t, account("b")))
	mustRefuse(t, account("a"))
}

func TestOptions(t *testing.T) {
	rdb := connect(t, redistest.Addr(t))
	gate := newGate(t, New(rdb, WithLimiterOptions(freq.WithMaxKeys(1))), freq.Rule{Name: "r", Limit: 1, Period: time.Hour})
	mustPass(t, gate, freq.Key("a"))
	require.ErrorIs(t, mustRefuse(t, gate, freq.Key("b")).Err, freq.ErrTooManyKeys)

	require.False(t, rdb.Options().ContextTimeoutEnabled, "the program's client is left as it was")

	_, err := New(rdb, WithOutageLimit(0)).Gate()
	require.EqualError(t, err, "redisfreq: want a positive outage limit, got 0s")
	_, err = New(rdb, nil).Gate()
	require.EqualError(t, err, "freq: an option is nil")
	for _, missing := range []redis.UniversalClient{nil, (*redis.Client)(nil)} {
		_, err = New(missing).Gate()
		require.ErrorContains(t, err, "the Redis client is nil")
	}
}
